var assert = require('assert')
var test = require('node:test')
var jsonpointer = require('../jsonpointer')

function leavesPrototypesAlone (write) {
  try { write() } catch (refusal) { /* refusing is fine */ }
  var marked = [Object.prototype, Array.prototype, Function.prototype].filter(function (shared) {
    return Object.getOwnPropertyDescriptor(shared, 'marker') && delete shared.marker
  })
  assert.strictEqual(marked.length, 0)
}

test('a wrapped prototype link', function () {
  leavesPrototypesAlone(function () { jsonpointer.set({}, ['', ['__proto__'], 'marker'], 1) })
  leavesPrototypesAlone(function () { jsonpointer.set({ a: [] }, ['', 'a', [['__proto__']], 'marker'], 1) })
})

test('a pointer as an array', function () {
  var doc = { a: [{}] }
  jsonpointer.set(doc, ['', 'a', 0, 'marker'], 1)
  assert.deepStrictEqual(doc, { a: [{ marker: 1 }] })
})

test('a wrapped constructor', function () {
  leavesPrototypesAlone(function () { jsonpointer.set({}, ['', ['constructor'], ['prototype'], 'marker'], 1) })
})

test('names that resemble built-in ones', function () {
  var doc = {}
  jsonpointer.set(doc, ['', 'constructors', 'prototypes', 'marker'], 1)
  assert.strictEqual(doc.constructors.prototypes.marker, 1)
})

test('a compiled prototype link', function () {
  leavesPrototypesAlone(function () { jsonpointer.compile(['', ['__proto__'], 'marker']).set({}, 1) })
  leavesPrototypesAlone(function () { jsonpointer.compile('/a/__proto__/marker').set({ a: {} }, 1) })
})

test('a compiled pointer used twice', function () {
  var pointer = jsonpointer.compile('/a/marker')
  var doc = {}
  pointer.set(doc, 1)
  assert.strictEqual(pointer.set(doc, 2), 1)
  assert.strictEqual(pointer.get(doc), 2)
})

test('a prototype link in a string', function () {
  ['/__proto__', '/a/__proto__', '/constructor/prototype', '/a/constructor/prototype', '/toString/__proto__'].forEach(function (start) {
    leavesPrototypesAlone(function () { jsonpointer.set({ a: {} }, start + '/marker', 1) })
  })
})

test('missing steps are created', function () {
  var doc = {}
  jsonpointer.set(doc, '/a/0/b', 1)
  jsonpointer.set(doc, '/list/-', 2)
  jsonpointer.set(doc, '/list/-', 3)
  assert.ok(Array.isArray(doc.a))
  assert.strictEqual(doc.a[0].b, 1)
  assert.deepStrictEqual(doc.list, [2, 3])
})

test('escapes in a part', function () {
  var doc = {}
  jsonpointer.set(doc, '/a~1b/c~0d', 1)
  assert.strictEqual(doc['a/b']['c~d'], 1)
  assert.strictEqual(jsonpointer.get(doc, '/a~1b/c~0d'), 1)
})

test('undefined removes a property', function () {
  var doc = { a: 1, b: 2 }
  assert.strictEqual(jsonpointer.set(doc, '/a', undefined), 1)
  assert.deepStrictEqual(doc, { b: 2 })
})

test('the empty pointer reads the document', function () {
  var doc = { a: 1 }
  assert.strictEqual(jsonpointer.get(doc, ''), doc)
})

test('a malformed pointer is an error', function () {
  assert.throws(function () { jsonpointer.set({}, 'a', 1) })
  assert.throws(function () { jsonpointer.compile(5) })
})
