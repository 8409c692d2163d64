// Two functions that every driver has, with which checks observe prototype pollution.
'use strict'
const { defineProperty, getOwnPropertyDescriptor, getPrototypeOf, is } = Object
const { ownKeys } = Reflect

// The objects that all code in a process shares, by name. The methods of the prototypes count too.
const shared = new Map()
for (const type of [Object, Function, Array, String, Number, Boolean, RegExp, Date, Error, Map, Set, Promise]) {
  shared.set(type.name, type)
  shared.set(`${type.name}.prototype`, type.prototype)
  for (const key of Object.getOwnPropertyNames(type.prototype)) {
    const { value } = getOwnPropertyDescriptor(type.prototype, key)
    if (typeof value === 'function' && key !== 'constructor') shared.set(`${type.name}.prototype.${key}`, value)
  }
}

const PROTOTYPE_LINK = Symbol('the prototype')

function valueOf(object, key) {
  if (key === PROTOTYPE_LINK) return getPrototypeOf(object)
  const property = getOwnPropertyDescriptor(object, key)
  return property.get || property.value
}

// Brings `known`, the values of an object by their keys, up to date, and calls `report` with each key that changed.
function update(object, known, report) {
  const keys = ownKeys(object)
  const check = (key) => {
    const value = valueOf(object, key)
    if (is(known.get(key), value) && (value !== undefined || known.has(key))) return
    known.set(key, value)
    report(key)
  }
  check(PROTOTYPE_LINK)
  for (let index = 0; index < keys.length; index++) check(keys[index])
  if (known.size === keys.length + 1) return
  known.forEach((_value, key) => {
    if (key === PROTOTYPE_LINK || getOwnPropertyDescriptor(object, key)) return
    known.delete(key)
    report(key)
  })
}

const knownByName = new Map([...shared.keys()].map((name) => [name, new Map()]))

// The properties of shared objects that were added, changed or removed since the last call, as `Object.prototype.x`.
exports.sharedChanges = () => {
  const changed = new Set()
  shared.forEach((object, name) => {
    const report = (key) => changed.add(`${name}.${key === PROTOTYPE_LINK ? '__proto__' : String(key)}`)
    update(object, knownByName.get(name), report)
  })
  return [...changed]
}

// Adds a property to a shared object, or removes it if it is there. A check does this on purpose, and must then be
// told of it, which shows that `sharedChanges` still works.
exports.toggleSharedProperty = (name, key) => {
  const object = shared.get(name)
  if (getOwnPropertyDescriptor(object, key)) delete object[key]
  else defineProperty(object, key, { value: key, configurable: true, enumerable: true, writable: true })
}
