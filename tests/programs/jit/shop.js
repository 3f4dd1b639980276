// shop.js ROUNDS: one function computes, one faults and one waits. It waits for a line, runs the
// rounds, and prints what each function used.
const fs = require('node:fs');

const PAGE = 4096, PAGES = 40;
const rounds = Number(process.argv[2]);
const fresh = new Uint8Array(rounds * PAGES * PAGE);
const never = new Int32Array(new SharedArrayBuffer(4));
const used = {compute_ns: 0, grow_faults: 0, stall_ns: 0};
let sum = 0;

class Cart {
  static total(items) {
    let total = sum;
    for (let i = 0; i < items; i++)
      total = (Math.imul(total, 31) + (total >>> 7) + i) | 0;
    return total;
  }
}

function grow(round) {
  for (let i = 0; i < PAGES; i++)
    fresh[(round * PAGES + i) * PAGE] = 1;
}

function stall() {
  Atomics.wait(never, 0, 0, 12);
}

function handleOrder(round) {
  const began = process.cpuUsage();
  sum = Cart.total(6e6);
  const {user, system} = process.cpuUsage(began);
  used.compute_ns += 1000 * (user + system);
  used.grow_faults -= process.resourceUsage().minorPageFault;
  grow(round);
  used.grow_faults += process.resourceUsage().minorPageFault;
  used.stall_ns -= 1e6 * performance.now();
  stall();
  used.stall_ns += 1e6 * performance.now();
}

fs.writeSync(1, 'waiting\n');
fs.readSync(0, Buffer.alloc(1));
for (let round = 0; round < rounds; round++)
  handleOrder(round);
console.log(JSON.stringify(used));
