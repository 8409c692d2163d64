const jsonpointer = require('..')

// Sets each value in turn, and returns the document and what each call returned. A null stands for `undefined`.
exports.set = (document, pointer, values, isCompiled) => {
  const compiled = isCompiled && jsonpointer.compile(pointer)
  const earlier = values.map((given) => {
    const value = given === null ? undefined : given
    return isCompiled ? compiled.set(document, value) : jsonpointer.set(document, pointer, value)
  })
  return { document, earlier }
}

exports.get = (document, pointer, isCompiled) =>
  isCompiled ? jsonpointer.compile(pointer).get(document) : jsonpointer.get(document, pointer)
