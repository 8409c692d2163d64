const nodemailer = require('../lib/nodemailer')
const addressparser = require('../lib/addressparser')

exports.parse = (text, options) => options === null ? addressparser(text) : addressparser(text, options)

// The stream transport builds a message and sends it nowhere.
exports.envelope = async (fields) => {
  const transport = nodemailer.createTransport({ streamTransport: true, buffer: true })
  const info = await transport.sendMail({ subject: 'Hello', text: 'Hello', ...fields })
  return info.envelope
}
