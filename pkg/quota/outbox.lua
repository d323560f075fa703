-- Hands one channel its next alert, for a lease. A channel is a consumer group
-- of the stream that ledger.lua adds to.
local OUTBOX, channel, leaseMs, delivered = KEYS[1], ARGV[1], ARGV[2], ARGV[3]
local LIFE_SECONDS = 86400
local call = redis.call

if call('EXISTS', OUTBOX) == 0 then return false end
if delivered then return call('XACK', OUTBOX, channel, delivered) end

local oldest = string.format('%d000', call('TIME')[1] - LIFE_SECONDS)
call('XTRIM', OUTBOX, 'MINID', oldest)
local known = false
for _, group in ipairs(call('XINFO', 'GROUPS', OUTBOX)) do known = known or group[2] == channel end
if not known then call('XGROUP', 'CREATE', OUTBOX, channel, 0) end

-- New ones go first, so that one which always fails holds back no other.
local new = call('XREADGROUP', 'GROUP', channel, 'any', 'COUNT', 1, 'STREAMS', OUTBOX, '>')
local alert = new and new[1][2][1]
while not alert do
  local overdue = call('XPENDING', OUTBOX, channel, 'IDLE', leaseMs, '-', '+', 1)[1]
  if not overdue then return false end
  alert = call('XCLAIM', OUTBOX, channel, 'any', 0, overdue[1])[1]
  if not alert then call('XACK', OUTBOX, channel, overdue[1]) end -- it was trimmed
end
return { alert[1], alert[2][2], alert[2][4] }
