// interrupted.js SECONDS: as Interrupted.java.
const fs = require('node:fs');

const PARTS = 40;

function watchClock(ms) {
  let lost = 0, now = performance.now();
  for (const end = now + ms; now < end;) {
    const step = -now + (now = performance.now());
    lost += step > 0.002 && step < 0.3 ? step : 0;
  }
  return lost;
}

function descend(depth, ms) {
  return depth === 0 ? watchClock(ms) : descend(depth - 1, ms);
}

for (let i = 0; i < 10000; i++)
  descend(28, 0.005);
fs.writeSync(1, 'waiting\n');
fs.readSync(0, Buffer.alloc(1));
const lost = Float64Array.from({length: PARTS}, () => descend(28, 1000 * process.argv[2] / PARTS)).sort();
fs.writeSync(1, `${Math.round(1e6 * lost[PARTS / 4] * PARTS)}\n`);
fs.readSync(0, Buffer.alloc(1));
