const { quote } = require('..')

exports.quote = (items) => quote(items)
