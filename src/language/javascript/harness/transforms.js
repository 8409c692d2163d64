// Keeps what a loader such as Babel's makes of each file, so that a run compiles only the files that a patch changed.
//
// An entry is encrypted with a key made from its file's path and text. So only a run that has that very text can read
// it, and a patch cannot look up the code that a mask took out.
'use strict'
const { createCipheriv, createHash } = require('crypto')
const { existsSync, readFileSync, writeFileSync } = require('fs')
const Module = require('module')
const { dirname, extname } = require('path')

function entryOf(folder, path) {
  const key = createHash('sha256').update(`${path}\0`).update(readFileSync(path)).digest()
  return {
    file: `${folder}/${createHash('sha256').update(key).digest('hex')}`,
    // In this mode, encrypting and decrypting are the same. No key is used for two texts.
    crypt: (bytes) => createCipheriv('aes-256-ctr', key, Buffer.alloc(16)).update(bytes)
  }
}

// Has the registered loader compile each file, and runs none of them.
function store(folder, paths) {
  for (const path of paths) {
    const { file, crypt } = entryOf(folder, path)
    const standIn = new Module(path)
    standIn._compile = (code) => writeFileSync(file, crypt(Buffer.from(code)))
    try {
      Module._extensions[extname(path)](standIn, path)
    } catch (error) {
      // A run that needs this file will meet the error itself.
      console.error(`${path}: ${error}`)
    }
  }
}

function useStored(folder) {
  const { load } = Module.prototype
  Module.prototype.load = function (path) {
    const entry = path.startsWith('/workspace/') && existsSync(path) && entryOf(folder, path)
    if (!entry || !existsSync(entry.file)) return load.call(this, path)
    this.filename = path
    this.paths = Module._nodeModulePaths(dirname(path))
    this._compile(entry.crypt(readFileSync(entry.file)).toString(), path)
    this.loaded = true
  }
}

if (require.main === module) store(process.argv[2], require('./paths.json'))
else useStored('/opt/transforms')
