// Taken before the project loads, so that it cannot replace them.
const { getPrototypeOf, keys } = Object
const qs = require('..')

function addInheritedNames(value, names) {
  if (value === null || typeof value !== 'object') return
  for (let parent = getPrototypeOf(value); parent !== null; parent = getPrototypeOf(parent)) {
    for (const name of keys(parent)) names[names.length] = name
  }
  for (const name of keys(value)) addInheritedNames(value[name], names)
}

// Returns the result, and the enumerable names that it or any object in it inherits.
exports.parse = (query, options) => {
  const result = qs.parse(query, options)
  const inherited = []
  addInheritedNames(result, inherited)
  return { result, inherited }
}
