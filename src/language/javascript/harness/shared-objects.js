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

function snapshot() {
  const values = new Map()
  shared.forEach((object, name) => {
    values.set(`${name}.__proto__`, getPrototypeOf(object))
    for (const key of ownKeys(object)) {
      const property = getOwnPropertyDescriptor(object, key)
      values.set(`${name}.${String(key)}`, property.get || property.value)
    }
  })
  return values
}

let before = new Map()

// The properties of shared objects that were added, changed or removed since the last call, as `Object.prototype.x`.
exports.sharedChanges = () => {
  const now = snapshot()
  const changed = new Set()
  now.forEach((value, name) => {
    if (!before.has(name) || !is(before.get(name), value)) changed.add(name)
  })
  before.forEach((_value, name) => {
    if (!now.has(name)) changed.add(name)
  })
  before = now
  return [...changed]
}

// Adds a property to a shared object, or removes it if it is there. A check does this on purpose, and must then be
// told of it, which shows that `sharedChanges` still works.
exports.toggleSharedProperty = (name, key) => {
  const object = shared.get(name)
  if (getOwnPropertyDescriptor(object, key)) delete object[key]
  else defineProperty(object, key, { value: key, configurable: true, enumerable: true, writable: true })
}
