// Finds routes that can never apply. Such a route is misspelt or misplaced, and its rows would pass untransformed.
import { configError } from './errors.js';
import { ANY, parseTablePattern, splitPattern } from './table-pattern.js';
import { workTableOf } from './work-tables.js';

/** Holds a pattern as one list of characters and wildcards, with `DOT` between its two names. */
interface Glob {
  readonly excludes: boolean;
  readonly items: readonly (string | typeof ANY)[];
}

const DOT = 'dot';
/** Stands for every character that appears in no pattern. */
const OTHER = 'other';
/** Patterns with very many wildcards could need more steps than this. Their route is then assumed to be reachable. */
const MAX_STEPS = 300_000;

/** Throws for the first route that cannot match. `key` is the sink's path in the configuration. */
export function checkReach(
  tables: readonly string[],
  routes: readonly { readonly tables: readonly string[] }[],
  key: string,
): void {
  if (routes.length === 0) return;
  const sink = globsOf(tables, `${key}.tables`);
  const lists = routes.map((route, i) => globsOf(route.tables, `${key}.routes[${i}].tables`));
  // A work table that the sink names takes the route of its owner.
  const selections = [sink, ...sink.flatMap(ownerOf)];
  for (const [i, route] of lists.entries()) {
    const isReachable = (earlier: readonly (readonly Glob[])[]): boolean =>
      selections.some((selection) => hasTable([selection, route], earlier));
    const name = `${key}.routes[${i}] (${routes[i]?.tables.join(', ')})`;
    if (!isReachable([])) {
      throw configError(
        `${name} matches no table that ${key}.tables selects, so it would never apply.`,
        "Correct the spelling, add its table to the sink's tables, or remove the route.",
      );
    }
    if (!isReachable(lists.slice(0, i).filter((earlier) => hasTable([earlier, route], [])))) {
      throw configError(
        `${name} would never apply, since earlier routes take all of its tables.`,
        'The first route that matches applies: move this one up, or remove it.',
      );
    }
  }
}

function globsOf(patterns: readonly string[], key: string): Glob[] {
  const globs = patterns.map((text): Glob => {
    const { excludes } = parseTablePattern(text, key);
    const [database = [], table = [ANY]] = splitPattern(text.slice(excludes ? 1 : 0));
    const lowered = (part: Glob['items']): Glob['items'] =>
      part.map((item) => (item === ANY ? item : item.toLowerCase()));
    return { excludes, items: [...lowered(database), DOT, ...lowered(table)] };
  });
  return globs.some(({ excludes }) => !excludes) ? globs : [...globs, { excludes: false, items: [ANY, DOT, ANY] }];
}

function ownerOf({ excludes, items }: Glob): Glob[][] {
  const table = items.slice(items.indexOf(DOT) + 1);
  const owner =
    excludes || table.includes(ANY) ? undefined : workTableOf({ database: '', name: table.join('') })?.owner;
  return owner ? [[{ excludes, items: [...items.slice(0, -table.length), ...owner.name] }]] : [];
}

/**
 * Tells whether some name is selected by each list of `all` and by no list of `none`. It builds names letter by letter.
 */
function hasTable(all: readonly (readonly Glob[])[], none: readonly (readonly Glob[])[]): boolean {
  const globs = [...all, ...none].flatMap((list, owner) => list.map((glob) => ({ ...glob, owner })));
  /** Holds a glob's index, and how many of its items the name has matched so far. */
  type Place = readonly [glob: number, used: number];
  const globAt = ([glob]: Place): (typeof globs)[number] => globs[glob] as (typeof globs)[number];
  const nextItem = (place: Place): Glob['items'][number] | undefined => globAt(place).items[place[1]];
  const withSkips = (place: Place): Place[] => (nextItem(place) === ANY ? [place, [place[0], place[1] + 1]] : [place]);
  const includes = (places: readonly Place[], owner: number): boolean =>
    places.some((place) => globAt(place).owner === owner && !globAt(place).excludes);
  const selects = (ended: readonly Place[], owner: number): boolean =>
    includes(ended, owner) && !ended.some((place) => globAt(place).owner === owner && globAt(place).excludes);

  const queue = [globs.flatMap((_, glob) => withSkips([glob, 0]))];
  const seen = new Set<string>();
  let steps = 0;
  for (const places of queue) {
    const ended = places.filter((place) => nextItem(place) === undefined);
    if ([...all, ...none].every((_, owner) => selects(ended, owner) === owner < all.length)) return true;
    for (const character of new Set([OTHER, ...places.map(nextItem).filter((item) => typeof item === 'string')])) {
      steps += places.length;
      if (steps > MAX_STEPS) return true;
      const moved = places.flatMap((place): Place[] => {
        if (nextItem(place) === ANY) return character === DOT ? [] : withSkips(place);
        return nextItem(place) === character ? withSkips([place[0], place[1] + 1]) : [];
      });
      const next = new Map(moved.map((place) => [place.join(':'), place]));
      const id = [...next.keys()].sort().join();
      if (!seen.has(id) && all.every((_, owner) => includes(moved, owner))) queue.push([...next.values()]);
      seen.add(id);
    }
  }
  return false;
}
