// Offers the named cases in a process of their own, and prints a line for each.
import { FAR_PAST, HEAVY, LIGHT } from './cases.js';

async function outcome(offer) {
  try {
    await offer();
    return 'taken';
  } catch ({ code, message }) {
    return { code, message };
  }
}

for (const name of process.argv.slice(2)) {
  const [, size, offer] = LIGHT.find(([other]) => other === name) ?? [];
  const at = offer && (await outcome(() => offer(size)));
  const past = await outcome(
    offer ? () => offer(size + 1) : [...FAR_PAST, ...HEAVY].find(([other]) => other === name)[1],
  );
  console.log(JSON.stringify({ name, at, past, peakMib: Math.round(process.resourceUsage().maxRSS / 1024) }));
}
