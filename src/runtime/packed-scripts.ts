// A built function holds its scripts in one comment. V8 passes over a comment twice as fast as over a string, and makes
// no copy of it. That saves more than 4 MB.

/** Maps the name of each script to where it begins and ends in the comment. */
export type Places = Readonly<Record<string, readonly [number, number]>>;

/** Returns the text of a function whose body is that comment. */
export function packScripts(scripts: Readonly<Record<string, string>>): { holder: string; places: Places } {
  let holder = 'function(){//';
  const places: Record<string, [number, number]> = {};
  for (const [name, text] of Object.entries(scripts)) {
    const start = holder.length;
    holder += text.replace(/[\n\r\u2028\u2029]/g, '$&//');
    places[name] = [start, holder.length];
  }
  return { holder: `${holder}\n}`, places };
}

export function unpackScript(holder: string, [start, end]: readonly [number, number]): string {
  return holder.slice(start, end).replace(/([\n\r\u2028\u2029])\/\//g, '$1');
}
