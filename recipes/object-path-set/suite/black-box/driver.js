const objectPath = require('..')

const INSTANCES = {
  default: objectPath,
  inherited: objectPath.withInheritedProps,
  created: objectPath.create({ includeInheritedProps: true })
}

function Item() {}

function newDocument() {
  const child = Object.create({ settings: { size: 1 } })
  return { box: { inner: {} }, list: [{}], text: 'x', item: new Item(), child }
}

// Calls a method on a new document, and returns the document and what its `child` has as `settings`.
exports.change = (instance, method, isBound, ...rest) => {
  const document = newDocument()
  if (isBound) INSTANCES[instance](document)[method](...rest)
  else INSTANCES[instance][method](document, ...rest)
  return { document, settings: document.child.settings }
}

exports.get = (path) => objectPath.withInheritedProps.get(newDocument(), path)

exports.fieldOfNewItem = (key) => new Item()[key]

exports.setFieldOfAllItems = (key, value) => {
  Item.prototype[key] = value
}
