const minimist = require('..')

exports.parse = (args, settings) => minimist(args, settings)
