const { createVerifier } = require('..')

// { pattern } stands for a regular expression.
function revived(value) {
  if (Array.isArray(value)) return value.map(revived)
  return value && value.pattern ? new RegExp(value.pattern) : value
}

// Gives the tokens to one verifier in turn, and returns the payload or the error's code for each.
exports.verify = async (given, isKeyFetched, tokens) => {
  const options = Object.fromEntries(Object.entries(given).map(([name, value]) => [name, revived(value)]))
  const verifier = createVerifier(isKeyFetched ? { ...options, key: async () => given.key } : options)
  const results = []
  for (const token of tokens) {
    try {
      results.push({ payload: await verifier(token) })
    } catch (error) {
      results.push({ code: String(error.code) })
    }
  }
  return results
}
