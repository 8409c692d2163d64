// Sends test events out of the sandbox. Like the rest of the harness, it runs on Node 14 and needs no package.
'use strict'
// Taken now, since tests replace these, and attacks pollute prototypes.
const { closeSync, existsSync, openSync, unlinkSync, writeSync } = require('fs')
const { relative, resolve } = require('path')
const { stringify } = JSON
const { keys } = Object
const now = process.hrtime.bigint
const job = require('./job.json')

const WITHIN = ' > '
const SEVERITY = ['skipped', 'passed', 'errored', 'failed']
// It is there while a test runs, so that the driver knows when one took its process down.
const RUNNING = '/dev/shm/running'
const followsACrash = existsSync(RUNNING)
const channel = openSync(job.events, 'w')
const only = job.selection.only && new Set(job.selection.only)
const skipped = new Set(job.selection.skip)
const files = new Set(job.files)
const seen = new Map()
// Tests nest and overlap, but the report follows one at a time: the last of these.
const active = []
let shown = null

const wellFormed = (text) => Buffer.from(text).toString()

function send(event, fields = {}) {
  let line = `{"event":"${event}"`
  for (const name of keys(fields)) line += `,"${name}":${stringify(fields[name])}`
  let bytes = Buffer.from(`${line}}\n`)
  while (bytes.length > 0) bytes = bytes.subarray(writeSync(channel, bytes))
}

function describe(error) {
  let text = 'an error that cannot be shown'
  try {
    text = error && error.message ? `${error.name || 'Error'}: ${error.message}` : String(error)
  } catch (_) {}
  return wellFormed(text.replace(/\x1b\[[\d;]*m/g, '').replace(/\s+/g, ' ').trim().slice(0, 900))
}

function show(test) {
  if (shown === test) return
  if (shown) {
    shown.nanoseconds += now() - shown.since
    send('pause')
  }
  closeSync(openSync(RUNNING, 'w'))
  send('start', { id: test.id, file: test.file })
  send('call')
  test.since = now()
  shown = test
}

class Test {
  // `holder` is the titles of the suites around it, or the test that it is a subtest of.
  constructor(path, holder, title) {
    this.file = relative(job.root, resolve(job.root, path))
    const titles = (holder instanceof Test ? [title] : [...holder, title]).map((text) => String(text).trim())
    const scope = holder instanceof Test ? holder.id + WITHIN : `${this.file}::`
    const name = wellFormed(scope + titles.filter(Boolean).join(WITHIN).replace(/\0/g, '\\0'))
    seen.set(name, (seen.get(name) || 0) + 1)
    this.id = seen.get(name) === 1 ? name : `${name} #${seen.get(name)}`
    this.isWanted = !followsACrash && files.has(this.file) && !skipped.has(this.id) && (!only || only.has(this.id))
    this.outcome = 'skipped'
    this.message = ''
    this.nanoseconds = BigInt(0)
    this.since = now()
    this.isOver = false
  }

  // Whether it has to run for the sake of a subtest.
  holdsAWantedTest() {
    return Boolean(only) && [...only].some((id) => id.startsWith(this.id + WITHIN) && !skipped.has(id))
  }

  start() {
    if (!this.isWanted || this.isOver || active.includes(this)) return
    active.push(this)
    show(this)
  }

  // The gravest outcome stands.
  record(outcome, error) {
    if (this.isOver) return
    const message = error === undefined ? '' : describe(error)
    const cannotJudge = /\b(ENOTFOUND|EAI_AGAIN|ENETUNREACH)\b|Cannot find (module|package) /.test(message)
    if (outcome === 'failed' && cannotJudge) outcome = 'errored'
    if (SEVERITY.indexOf(outcome) <= SEVERITY.indexOf(this.outcome)) return
    this.outcome = outcome
    this.message = message
  }

  finish() {
    if (!this.isWanted || this.isOver) return
    this.start()
    show(this)
    this.isOver = true
    const unknown = /([\w$]+)\)? is not (?:a function|a constructor|defined)/.exec(this.message)
    const seconds = Number(this.nanoseconds + now() - this.since) / 1e9
    const { id, outcome, message } = this
    send('result', { id, outcome, seconds, message, unknown_name: unknown && unknown[1] })
    active.splice(active.indexOf(this), 1)
    shown = null
    if (outcome === 'failed' || outcome === 'errored') exports.hasFailures = true
    if (active.length > 0) show(active[active.length - 1])
    else unlinkSync(RUNNING)
  }
}

function uncollected(path, error) {
  send('uncollected', { file: relative(job.root, resolve(job.root, path)), message: describe(error) })
}

// The code under test can load this file too, but not replace these methods.
Object.freeze(Test.prototype)
Object.assign(exports, { job, send, uncollected, Test, hasFailures: false })
