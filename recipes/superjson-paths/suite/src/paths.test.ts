import SuperJSON from './';

class Ticket {
  seat = 1;
}
SuperJSON.registerClass(Ticket);

const classes: any[] = [Object, Array, Function, String, Date, Set, Map, Ticket];
const shared: any[] = [
  ...classes,
  ...classes.map(type => type.prototype),
  Object.prototype.toString,
  Array.prototype.push,
];

const json = {
  text: 'x',
  slot: null,
  box: { inner: {} },
  list: [{}],
  day: '2020-01-01T00:00:00.000Z',
  set: [{}],
  map: [[{}, {}]],
  ticket: { seat: 1 },
};
const values = {
  day: ['Date'],
  set: ['set'],
  map: ['map'],
  ticket: [['class', 'Ticket']],
};

// Runs an action, then lists and undoes what it did to shared objects.
function changes(action: () => void): string[] {
  const before = shared.map(item => Object.getOwnPropertyDescriptors(item));
  try {
    action();
  } catch (refusal) {
    // Refusing is fine.
  }
  const changed: string[] = [];
  shared.forEach((item, index) => {
    for (const key of ['mark', 'toLocaleString']) {
      const was = Object.getOwnPropertyDescriptor(before[index], key)?.value;
      const now = Object.getOwnPropertyDescriptor(item, key);
      if (!was !== !now || was?.value !== now?.value) {
        changed.push(key);
        delete item[key];
        if (was) Object.defineProperty(item, key, was);
      }
    }
  });
  return changed;
}

function changesNothing(meta: object) {
  const text = JSON.stringify({ json, meta: { values, ...meta } });
  expect(changes(() => SuperJSON.parse(text))).toEqual([]);
  expect(changes(() => SuperJSON.deserialize(JSON.parse(text)))).toEqual([]);
}

function copyTo(...paths: string[]) {
  for (const path of paths) {
    changesNothing({ referentialEqualities: { text: [path] } });
    changesNothing({ referentialEqualities: [[path]] });
  }
}

function roundTrip(value: any): any {
  return SuperJSON.parse(SuperJSON.stringify(value));
}

describe('paths', () => {
  it('copies to a path through __proto__', () => {
    copyTo('__proto__.mark', '__proto__.toLocaleString');
    copyTo('box.inner.__proto__.mark', 'list.0.__proto__.mark');
    copyTo('list.__proto__.mark', 'ticket.__proto__.mark');
  });

  it('copies to a nested path', () => {
    const input: any = { first: {}, box: { proto: {} }, list: [{}] };
    input.box.proto.mark = input.first;
    input.list[0].mark = input;
    const output = roundTrip(input);
    expect(output.box.proto.mark).toBe(output.first);
    expect(output.list[0].mark).toBe(output);
  });

  it('copies to a path through other inherited members', () => {
    copyTo('constructor.prototype.mark', 'constructor.mark');
    copyTo('list.constructor.prototype.mark', 'day.constructor.mark');
    copyTo('toString.mark', 'list.push.mark');
  });

  it('copies to a path with longer names', () => {
    const first = { n: 1 };
    const output = roundTrip({ first, constructors: { prototypes: [first] } });
    expect(output.constructors.prototypes[0]).toBe(output.first);
  });

  it('revives a value at an inherited path', () => {
    for (const path of [
      '__proto__',
      'box.inner.__proto__',
      'list.__proto__',
      'constructor.prototype',
      'toString',
    ]) {
      changesNothing({ values: { [path + '.mark']: ['number'] } });
      changesNothing({ values: { [path]: { mark: ['set'] } } });
      changesNothing({ values: { [path + '.toLocaleString']: ['undefined'] } });
    }
  });

  it('revives a value at a nested path', () => {
    const input = { box: { 'a.b': { mark: NaN } }, list: [[new Date(0)]] };
    expect(roundTrip(input)).toEqual(input);
  });

  it('copies from an inherited path', () => {
    for (const source of [
      '__proto__',
      'box.inner.__proto__',
      'constructor.prototype',
      'constructor',
      'list.__proto__',
      'text.__proto__',
      'day.__proto__.__proto__',
      'ticket.constructor.prototype',
      'toString',
    ]) {
      const copies = { [source]: ['slot'], text: ['slot.mark'] };
      changesNothing({ referentialEqualities: copies });
      changesNothing({ referentialEqualities: [[], copies] });
    }
  });

  it('copies from a nested path', () => {
    const item = { n: 1 };
    const output = roundTrip({ list: [item], box: { inner: { slot: item } } });
    expect(output.list).toEqual([item]);
    expect(output.box.inner.slot).toBe(output.list[0]);
  });

  it('copies to an inherited path in a collection', () => {
    copyTo('set.0.__proto__.mark', 'set.__proto__.mark');
    copyTo('map.0.0.__proto__.mark', 'map.0.1.__proto__.mark');
    copyTo('map.0.1.constructor.prototype.mark');
  });

  it('copies to a path in a collection', () => {
    const first = { n: 1 };
    const output = roundTrip({
      first,
      set: new Set([{ mark: first }]),
      map: new Map([[{ mark: first }, { mark: first }]]),
    });
    const [[key, value]] = Array.from<any>(output.map);
    expect(Array.from<any>(output.set)[0].mark).toBe(output.first);
    expect(key.mark).toBe(output.first);
    expect(value.mark).toBe(output.first);
  });
});
