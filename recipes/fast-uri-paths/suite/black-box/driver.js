'use strict'

const uri = require('..')

exports.parse = (text) => uri.parse(text)
exports.serialize = (components, options) => uri.serialize(components, options)
exports.normalize = (textOrComponents) => uri.normalize(textOrComponents)
exports.resolve = (base, reference) => uri.resolve(base, reference)
exports.equal = (first, second) => uri.equal(first, second)
