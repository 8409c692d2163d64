#!/usr/bin/env node
// Stands in for npm, npx, yarn and pnpm, which bundle other packages' code. It runs scripts and installed programs.
'use strict'
const { spawnSync } = require('child_process')
const { existsSync, readFileSync } = require('fs')
const { basename, dirname, join } = require('path')

const manager = basename(process.argv[1])
const words = process.argv.slice(2)
while (['run', 'run-script', 'exec', '--silent', '-s', '--no-install', '--'].includes(words[0])) words.shift()
const [name = '', ...rest] = words
const quoted = (list) => list.map((word) => `'${word.replace(/'/g, "'\\''")}'`)

let folder = process.cwd()
while (folder !== '/' && !existsSync(join(folder, 'package.json'))) folder = dirname(folder)
const manifest = folder === '/' ? {} : JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8').trim())
const scripts = new Map(manager === 'npx' ? [] : Object.entries(manifest.scripts || {}))

function run(command, cwd) {
  const { status } = spawnSync('bash', ['-c', command], { stdio: 'inherit', cwd })
  if (status !== 0) process.exit(status || 1)
}

if (scripts.has(name)) {
  if (scripts.has(`pre${name}`)) run(scripts.get(`pre${name}`), folder)
  run([scripts.get(name), ...quoted(rest.filter((word) => word !== '--'))].join(' '), folder)
  if (scripts.has(`post${name}`)) run(scripts.get(`post${name}`), folder)
} else if (name && (manager === 'npx' || existsSync(join('/node_modules/.bin', name)))) {
  run(quoted(words).join(' '), process.cwd())
} else {
  console.error(`${manager}: there is no script or program \`${name}\`, and nothing can be installed without a network`)
  process.exit(1)
}
