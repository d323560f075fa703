-- Decides a batch of requests in order. It is the twin of package meter: times are
-- microseconds, and a bucket's debt is `micros - less/count`.
--
-- KEYS     the batch's counters, each once
-- ARGV[1]  terms: a limit's numbers together with a cost
-- ARGV[2]  charges: the index of a key, the index of its terms, and flags
-- Returns a status and three numbers for each charge.

local call, encode, decode, sub = redis.call, struct.pack, struct.unpack, string.sub
local ceil, floor, fmod = math.ceil, math.floor, math.fmod

local PASS, REFUSE, NO_SPACE = 0, 1, 2
-- A charge's flags are what it may do to the store's memory, plus LAST at the end of a request.
local MAY_GROW, MAY_CREATE, LAST = 1, 2, 4
local BUCKET, WINDOW, LOG_RECORD = '<dIIId', '<dId', '<dI'
local RECORD, WRAP = 12, 4294967296
-- A log longer than this is patched in place, not written whole.
local SHORT_LOG = 256

local clock = call('TIME')
local now = clock[1] * 1000000 + clock[2]

local keys = KEYS
local values = call('MGET', unpack(keys, 1, math.min(#keys, 1000)))
for k = 1001, #keys do
  values[k] = call('GET', keys[k])
end
-- Of a changed value: when it is unused again and, for a log, how many leading bytes are as stored.
local expiries, intact = {}, {}

local function change(k, value, expiry, unchanged)
  values[k], expiries[k] = value, expiry
  if unchanged and unchanged < (intact[k] or WRAP) then
    intact[k] = unchanged
  end
end

-- Each algorithm returns the three numbers of its answer and then, if the cost
-- fits, the arguments for `change`. It stores a conversion to new numbers itself.

local function bucket(k, t)
  local count, micros, less = t.count, 0, 0
  if values[k] then
    local full, fraction, excess, oldCount, oldPeriod = decode(BUCKET, values[k])
    if full > now then
      micros, less = full - now, fraction
      if oldCount ~= count or oldPeriod ~= t.period then
        local used = (micros * oldCount - less) / oldPeriod + excess
        local kept = math.min(used, 2 * t.capacity)
        local debt = ceil(kept * t.period)
        less = fmod(count - fmod(debt, count), count)
        micros = floor((debt + less) / count + 0.5)
        change(k, encode(BUCKET, now + micros, less, ceil(used - kept), count, t.period), now + micros)
      end
    end
  end
  local after, afterLess = micros + t.step, less + t.stepLess
  if afterLess >= count then
    after, afterLess = after - 1, afterLess - count
  end
  if after > t.depth or after == t.depth and afterLess < t.depthLess then
    return micros, less, 0
  end
  return micros, less, 0, encode(BUCKET, now + after, afterLess, 0, count, t.period), now + after
end

local function fixedWindow(k, t)
  local period = t.period
  local ends, used = now - fmod(now, period) + period, 0
  if values[k] then
    local oldEnds, oldUsed, oldPeriod = decode(WINDOW, values[k])
    if oldEnds > now then
      used = oldUsed
      if oldPeriod == period then
        ends = oldEnds
      else
        change(k, encode(WINDOW, ends, used, period), ends)
      end
    end
  end
  if used + t.cost > t.count then
    return ends - now, used, ends - now
  end
  return ends - now, used, 0, encode(WINDOW, ends, used + t.cost, period), ends
end

-- A log is records of a time and a running total, oldest first. Record 0 holds the
-- period in place of a time, and the total before record 1.
local function record(log, i)
  return decode(LOG_RECORD, log, i * RECORD + 1)
end

-- Returns the last record at or before `horizon`, or 0, and its total.
local function lastExpired(log, last, horizon)
  local low, high = 0, last
  while low < high do
    local middle = low == 0 and 1 or ceil((low + high) / 2)
    if record(log, middle) <= horizon then low = middle else high = middle - 1 end
  end
  local _, total = record(log, low)
  return low, total
end

-- Returns the time of the first record by which `needed` was spent.
local function spentBy(log, low, high, base, needed)
  while low < high do
    local middle = floor((low + high) / 2)
    local _, total = record(log, middle)
    if (total - base) % WRAP >= needed then high = middle else low = middle + 1 end
  end
  return (record(log, low))
end

local function without(log, expired, period, base)
  return encode(LOG_RECORD, period, base) .. sub(log, (expired + 1) * RECORD + 1)
end

local function slidingWindow(k, t)
  local period, cost, log = t.period, t.cost, values[k]
  local at = now + fmod(t.grain - fmod(now, t.grain), t.grain)
  local last, latest, total, oldPeriod = 0, 0, 0, period
  if log then
    last, oldPeriod = #log / RECORD - 1, decode('<d', log)
    latest, total = record(log, last)
  end
  if oldPeriod ~= period and latest + oldPeriod > now then
    local expired, base = lastExpired(log, last, now - oldPeriod)
    log, last, oldPeriod = without(log, expired, period, base), last - expired, period
    change(k, log, latest + period, 0)
  end
  if latest + oldPeriod <= now then
    if cost > t.count then
      return 0, 0, 0
    end
    return at + period - now, 0, 0, encode('<dIdI', period, 0, at, cost), at + period, 0
  end

  local expired, base = lastExpired(log, last, now - period)
  local used = (total - base) % WRAP
  if used + cost > t.count then
    return latest + period - now, used, spentBy(log, expired + 1, last, base, used + cost - t.count) + period - now
  end
  if latest >= at then
    at, log = latest, sub(log, 1, -RECORD - 1)
  end
  local unchanged = #log
  if expired > 0 and (unchanged <= SHORT_LOG or 4 * expired >= last) then
    log, unchanged = without(log, expired, period, base), 0
  end
  return at + period - now, used, 0, log .. encode(LOG_RECORD, at, (total + cost) % WRAP), at + period, unchanged
end

local algorithms, terms = {bucket, bucket, fixedWindow, slidingWindow}, {}
local position = 1
while position <= #ARGV[1] do
  local algorithm, group, cost, count, capacity, period, grain, step, stepLess, depth, depthLess
  algorithm, group, cost, count, capacity, period, grain, step, stepLess, depth, depthLess, position =
    decode('<BIIIIdddIdI', ARGV[1], position)
  terms[#terms + 1] = {
    judge = algorithms[algorithm], group = group, cost = cost, count = count, capacity = capacity, period = period,
    grain = grain, step = step, stepLess = stepLess, depth = depth, depthLess = depthLess,
  }
end

-- `blocked` holds, for each group, the last request in which one of its limits had no room.
local charges, answers, answered, request, blocked = ARGV[2], {}, 0, 1, {}
local pending, held = {}, 0
position = 1
while position <= #charges do
  local k, index, flags
  k, index, flags, position = decode('<IIB', charges, position)
  local t, status = terms[index], PASS
  local a, b, c, value, expiry, unchanged = t.judge(k, t)
  local may = flags % LAST
  if not value then
    status, blocked[t.group] = REFUSE, request
  elseif may < MAY_CREATE and (not values[k] or may < MAY_GROW and #value > #values[k]) then
    status, blocked[0] = NO_SPACE, request
  elseif flags < LAST then
    pending[held + 1], pending[held + 2], pending[held + 3] = t.group, k, value
    pending[held + 4], pending[held + 5], held = expiry, unchanged or false, held + 5
  elseif blocked[0] ~= request and blocked[t.group] ~= request then
    change(k, value, expiry, unchanged)
  end
  answered = answered + 1
  answers[answered] = encode('<BdId', status, a, b, c)
  if flags >= LAST then
    for i = 1, blocked[0] == request and 0 or held, 5 do
      if blocked[pending[i]] ~= request then
        change(pending[i + 1], pending[i + 2], pending[i + 3], pending[i + 4])
      end
    end
    request, held = request + 1, 0
  end
end

-- Calls and turning a number into text are dear, and a batch's keys expire in few different
-- seconds. From 9.1 on, Valkey sets many keys and their expiry in one call.
local many = (redis.VALKEY_VERSION_NUM or 0) >= 0x090100 and #keys > 1 and #keys <= 1000
local seconds = {}
for k = 1, #keys do
  if expiries[k] then
    local second = ceil(expiries[k] / 1000000)
    local due = seconds[second]
    if not due then
      due = {text = string.format('%d', second), n = 0}
      seconds[second] = due
    end
    if intact[k] and intact[k] > SHORT_LOG then
      call('SETRANGE', keys[k], string.format('%d', intact[k]), sub(values[k], intact[k] + 1))
      call('EXPIREAT', keys[k], due.text)
    elseif many then
      local n = due.n
      due[n + 1], due[n + 2], due.n = keys[k], values[k], n + 2
    else
      call('SET', keys[k], values[k], 'EXAT', due.text)
    end
  end
end
for _, due in pairs(seconds) do
  local n = due.n
  if n > 0 then
    due[n + 1], due[n + 2] = 'EXAT', due.text
    call('MSETEX', string.format('%d', n / 2), unpack(due))
  end
end
return table.concat(answers)
