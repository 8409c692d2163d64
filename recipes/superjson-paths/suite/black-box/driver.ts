import SuperJSON from '../src/index';

class Ticket {}
SuperJSON.registerClass(Ticket);

// A value as plain data. Sets and maps become arrays, as in a payload, and `types` gets each object's class by its path.
function describe(value: any, path: string[], seen: Map<any, string>, types: Record<string, string>): any {
  if (value === undefined || (typeof value === 'number' && !isFinite(value))) return { special: String(value) };
  if (value === null || typeof value !== 'object') return value;
  if (seen.has(value)) return { sameAs: seen.get(value) };
  seen.set(value, path.join('.'));
  const type = [Array, Set, Map, Date, Ticket].find(candidate => value instanceof candidate);
  if (type) types[path.join('.')] = type.name;

  const describeChild = (child: any, key: any) => describe(child, [...path, key], seen, types);
  if (value instanceof Date) return value.getTime();
  if (Array.isArray(value) || value instanceof Set || value instanceof Map) return Array.from(value, describeChild);
  return Object.fromEntries(Object.keys(value).map(key => [key, describeChild(value[key], key)]));
}

export function read(text: string, method: 'parse' | 'deserialize') {
  const value = method === 'parse' ? SuperJSON.parse(text) : SuperJSON.deserialize(JSON.parse(text));
  const types = {};
  return { value: describe(value, [], new Map(), types), types };
}

export function fieldsOfTickets() {
  return [...Object.keys(Ticket.prototype), ...Object.keys(Ticket)];
}

export function setFieldOfAllTickets(key: string, value: string) {
  (Ticket.prototype as any)[key] = value;
}
