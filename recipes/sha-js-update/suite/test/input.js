'use strict';

var crypto = require('crypto');
var test = require('tape');
var createHash = require('../');

var ALGORITHMS = ['sha1', 'sha224', 'sha256', 'sha384', 'sha512'];

function digest(create, algorithm, inputs) {
	var hash = create(algorithm);
	inputs.forEach(function (input) { hash.update(input); });
	return hash.digest('hex');
}

function doNotCollide(t, first, second) {
	ALGORITHMS.forEach(function (algorithm) {
		var same = false;
		try {
			same = digest(createHash, algorithm, first) === digest(createHash, algorithm, second);
		} catch (refusal) { /* refusing is fine */ }
		t.notOk(same, algorithm);
	});
}

function agreesWithNode(t, inputs) {
	ALGORITHMS.forEach(function (algorithm) {
		t.equal(digest(createHash, algorithm, inputs), digest(crypto.createHash, algorithm, inputs), algorithm);
	});
}

test('an object with a negative length', function (t) {
	doNotCollide(t, ['key', { length: -3 }, 'ab'], ['ab']);
	t.end();
});

test('an empty input between others', function (t) {
	agreesWithNode(t, ['key', Buffer.alloc(0), '', 'ab']);
	t.end();
});

test('lists of values that are not bytes', function (t) {
	doNotCollide(t, [{ length: 2, 0: 0x161, 1: 0x162 }], ['ab']);
	doNotCollide(t, [[0x161, 0x162]], ['ab']);
	t.end();
});

test('buffers that cross the end of a block', function (t) {
	agreesWithNode(t, [Buffer.alloc(63, 0xff), Buffer.alloc(200, 0x61)]);
	t.end();
});

test('arrays with wide elements', function (t) {
	[Uint16Array, Int32Array, Float64Array].forEach(function (Type) {
		doNotCollide(t, [new Type([0x161, 0x162])], [new Type([0x261, 0x262])]);
	});
	t.end();
});

test('an array of bytes', function (t) {
	agreesWithNode(t, [new Uint8Array([0x61, 0x62])]);
	t.end();
});

test('views of different parts of one buffer', function (t) {
	var memory = new Uint8Array([1, 2, 3, 4]).buffer;
	doNotCollide(t, [new DataView(memory, 0, 2)], [new DataView(memory, 2, 2)]);
	doNotCollide(t, [new Uint16Array(memory, 0, 1)], [new Uint16Array(memory, 2, 1)]);
	t.end();
});

test('part of an array of bytes', function (t) {
	agreesWithNode(t, [new Uint8Array([1, 2, 3, 4]).subarray(1, 3)]);
	t.end();
});

test('text in an encoding', function (t) {
	var actual = createHash('sha256').update('6162', 'hex').update('\u00e9').digest('hex');
	t.equal(actual, digest(crypto.createHash, 'sha256', ['ab\u00e9']));
	t.end();
});
