// Has jest run files in the order in which they were named, and not by their size.
'use strict'
module.exports = class {
  sort(tests) {
    return [...tests].sort((one, other) => process.argv.indexOf(one.path) - process.argv.indexOf(other.path))
  }

  cacheResults() {}
}
