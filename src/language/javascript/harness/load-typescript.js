// Lets a driver `require` TypeScript, with a compiler that the project has. Types are stripped and not checked.
'use strict'
const { existsSync, readFileSync } = require('fs')
const Module = require('module')
const { dirname, resolve } = require('path')

// The quickest to load comes first.
const COMPILERS = {
  sucrase: (sucrase, code, path) => sucrase.transform(code, { transforms: ['typescript', 'imports'], filePath: path }).code,
  esbuild: (esbuild, code) => esbuild.transformSync(code, { loader: 'ts', format: 'cjs' }).code,
  typescript: (typescript, code, path) => {
    const compilerOptions = { module: 'commonjs', target: 'es2019', esModuleInterop: true, experimentalDecorators: true }
    return typescript.transpileModule(code, { fileName: path, compilerOptions }).outputText
  }
}

function compile(path) {
  const name = Object.keys(COMPILERS).find((candidate) => existsSync(`/node_modules/${candidate}`))
  if (!name) throw new Error(`nothing can compile ${path}; add sucrase to the recipe's \`packages\``)
  return COMPILERS[name](require(`/node_modules/${name}`), readFileSync(path, 'utf8'), path)
}

require.extensions['.ts'] = (module, path) => module._compile(compile(path), path)

// TypeScript may import `./a.ts` by the name of its output, `./a.js`.
const resolveFilename = Module._resolveFilename
Module._resolveFilename = function (request, parent, ...rest) {
  if (/^\..*\.js$/.test(request) && parent && parent.filename) {
    const path = resolve(dirname(parent.filename), request)
    const source = path.replace(/\.js$/, '.ts')
    if (!existsSync(path) && existsSync(source)) return source
  }
  return resolveFilename.call(this, request, parent, ...rest)
}
