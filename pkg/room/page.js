"use strict";
const page = document.querySelector("main").dataset;
const pause = (ms) => new Promise((resume) => setTimeout(resume, ms));
let latest = JSON.parse(page.status);
let links = latest;
let usual = "This page updates by itself. You keep your place if you reload it.";
let spokenAt = 0;

function write(id, text) {
  const element = document.getElementById(id);
  if (element.textContent !== text) element.textContent = text;
}

function inWords(seconds) {
  if (seconds <= 55) return Math.ceil(seconds / 5) * 5 + " sec";
  const minutes = Math.round(seconds / 60);
  return minutes < 100 ? minutes + " min" : Math.round(minutes / 60) + " hours";
}

function show(next) {
  latest = next;
  if (next.enterURL) links = next;
  if (next.state === "expired" || next.state === "joining") return;
  document.getElementById("progress").value = next.progress;
  if (next.state === "paused") return write("note", "The line is paused for a moment. This page will try again by itself.");
  const waiting = next.state === "waiting";
  const position = waiting ? next.position.toLocaleString() : "Next";
  write("position", position);
  write("wait", waiting ? inWords(next.waitSeconds) : "Now");
  write("note", waiting ? usual : "It is your turn. Taking you in…");
  // A screen reader gets a summary twice a minute, not every change.
  if (waiting && Date.now() - spokenAt > 30000) {
    spokenAt = Date.now();
    write("spoken", `You are number ${position} in line. Estimated wait: ${inWords(next.waitSeconds)}.`);
  }
}

// listen shows events until the stream ends, and says whether any came.
function listen() {
  return new Promise((ended) => {
    const source = new EventSource(links.eventsURL);
    let heard = false;
    // A proxy that buffers, or a network that has gone, sends nothing at all.
    let silence = setTimeout(end, 8000);
    function end() {
      clearTimeout(silence);
      source.close();
      ended(heard);
    }
    source.onerror = end;
    source.onmessage = (event) => {
      heard = true;
      show(JSON.parse(event.data));
      clearTimeout(silence);
      if (latest.state === "waiting") silence = setTimeout(end, latest.retryAfterMs + 10000);
      else end();
    };
  });
}

async function ask(url, method) {
  for (let backoff = 1000; ; backoff = Math.min(backoff * 2, 20000)) {
    try {
      const answer = await (await fetch(url, { method, signal: AbortSignal.timeout?.(10000) })).json();
      if (answer.state) return show(answer);
    } catch {
      write("note", "Reconnecting. You keep your place.");
    }
    await pause(backoff * (0.5 + Math.random()));
  }
}

async function wait() {
  let failures = 0;
  while (latest.state === "waiting" || latest.state === "turn") {
    if (latest.state === "turn") {
      await pause(latest.retryAfterMs);
      await ask(links.enterURL, "POST");
      if (latest.state === "waiting") {
        usual = "You have moved on to the last line. This page updates by itself.";
        show(latest);
      }
      continue;
    }
    if (failures < 3) failures = (await listen()) ? 0 : failures + 1;
    if (latest.state === "waiting") {
      await pause(latest.retryAfterMs);
      await ask(links.statusURL, "GET");
    }
  }
  if (latest.state !== "admitted") await pause(latest.retryAfterMs || 1000 + 2000 * Math.random());
  if (page.return) location.replace(page.return);
  else location.reload();
}

show(latest);
if (navigator.cookieEnabled) wait();
else write("note", "Your place is kept in a cookie. Please allow cookies for this site, and reload the page.");
