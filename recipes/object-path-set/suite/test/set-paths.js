'use strict'
var assert = require('assert')
var objectPath = require('../index.js')

var inherited = objectPath.withInheritedProps

function Item () {}

function leavesPrototypesAlone (write) {
  try { write() } catch (refusal) { /* refusing is fine */ }
  var marked = [Object.prototype, Array.prototype, Function.prototype, Item.prototype].filter(function (shared) {
    return Object.getOwnPropertyDescriptor(shared, 'marker') && delete shared.marker
  })
  assert.strictEqual(marked.length, 0)
}

describe('paths for set', function () {
  it('takes a wrapped prototype link', function () {
    leavesPrototypesAlone(function () { inherited.set({}, [['__proto__'], 'marker'], 1) })
    leavesPrototypesAlone(function () { inherited.set({a: []}, ['a', [['__proto__']], 'marker'], 1) })
  })

  it('takes an array of keys and indexes', function () {
    var doc = {}
    inherited.set(doc, ['a', 0, 'marker'], 1)
    assert.ok(Array.isArray(doc.a))
    assert.strictEqual(doc.a[0].marker, 1)
  })

  it('takes a wrapped constructor', function () {
    leavesPrototypesAlone(function () { inherited.set({}, [['constructor'], ['prototype'], 'marker'], 1) })
    leavesPrototypesAlone(function () { inherited.set(new Item(), [['constructor'], 'prototype', 'marker'], 1) })
  })

  it('takes keys on an instance', function () {
    var item = new Item()
    inherited.set(item, ['constructors', 'prototypes', 'marker'], 1)
    assert.strictEqual(item.constructors.prototypes.marker, 1)
  })

  it('takes an object as a key', function () {
    var custom = objectPath.create({includeInheritedProps: true})
    var key = {toString: function () { return '__proto__' }}
    leavesPrototypesAlone(function () { custom.set({}, [key, 'marker'], 1) })
  })

  it('takes a path through inherited data', function () {
    var doc = Object.create({settings: {size: 1}})
    objectPath.create({includeInheritedProps: true}).set(doc, ['settings', 'marker'], 2)
    assert.strictEqual(doc.settings.size, 1)
    assert.strictEqual(doc.settings.marker, 2)
  })

  it('takes wrapped keys from the other methods', function () {
    ['ensureExists', 'push', 'insert'].forEach(function (method) {
      leavesPrototypesAlone(function () { inherited[method]({}, [['__proto__'], 'marker'], 1) })
    })
    leavesPrototypesAlone(function () { inherited({}).set([['__proto__'], 'marker'], 1) })
  })

  it('takes plain keys from the other methods', function () {
    var doc = {}
    inherited.ensureExists(doc, ['a', 'b'], 1)
    inherited.push(doc, ['a', 'list'], 2)
    inherited.insert(doc, ['a', 'list'], 3)
    inherited(doc).set(['a', 'c'], 4)
    assert.deepStrictEqual([doc.a.b, doc.a.list, doc.a.c], [1, [3, 2], 4])
  })

  it('takes prototype names in either mode', function () {
    [objectPath, inherited].forEach(function (mode) {
      leavesPrototypesAlone(function () { mode.set({}, '__proto__.marker', 1) })
      leavesPrototypesAlone(function () { mode.set({a: {}}, 'a.constructor.prototype.marker', 1) })
    })
    leavesPrototypesAlone(function () { objectPath.set({}, [['__proto__'], 'marker'], 1) })
  })

  it('takes dotted paths in either mode', function () {
    [objectPath, inherited].forEach(function (mode) {
      var doc = {a: {}}
      mode.set(doc, 'a.proto.marker', 1)
      assert.strictEqual(doc.a.proto.marker, 1)
    })
  })
})
