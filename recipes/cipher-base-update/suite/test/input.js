'use strict';

var test = require('tape');
var CipherBase = require('../');

// Like a real hash, this copies its input into a block and counts the bytes.
class Collector extends CipherBase {
	constructor(hashMode) {
		super(hashMode ? 'digest' : undefined);
		this.block = Buffer.alloc(64);
		this.count = 0;
	}

	_update(data) {
		for (var i = 0; i < data.length; i++) {
			this.block[this.count + i] = data[i];
		}
		this.count += data.length;
		return Buffer.alloc(0);
	}

	_final() {
		return this.block.slice(0, this.count);
	}
}

function collect(hashMode, inputs) {
	var collector = new Collector(hashMode);
	inputs.forEach(function (input) { collector.update(input); });
	return hashMode ? collector.digest('hex') : collector.final('hex');
}

function doNotCollide(t, first, second) {
	[true, false].forEach(function (hashMode) {
		var same = false;
		try {
			same = collect(hashMode, first) === collect(hashMode, second);
		} catch (refusal) { /* refusing is fine */ }
		t.notOk(same);
	});
}

function gives(t, inputs, hex) {
	t.equal(collect(true, inputs), hex);
	t.equal(collect(false, inputs), hex);
}

test('an object with a negative length', function (t) {
	doNotCollide(t, ['key', { length: -3 }, 'ab'], ['ab']);
	t.end();
});

test('an empty input between others', function (t) {
	gives(t, ['a', Buffer.alloc(0), '', 'b'], '6162');
	t.end();
});

test('lists of values that are not bytes', function (t) {
	doNotCollide(t, [{ length: 2, 0: 0x161, 1: 0x162 }], ['ab']);
	doNotCollide(t, [[0x161, 0x162]], ['ab']);
	t.end();
});

test('a buffer of any bytes', function (t) {
	gives(t, [Buffer.from([0, 0x61, 0xff])], '0061ff');
	t.end();
});

test('arrays with wide elements', function (t) {
	[Uint16Array, Int32Array, Float64Array].forEach(function (Type) {
		doNotCollide(t, [new Type([0x161, 0x162])], [new Type([0x261, 0x262])]);
	});
	t.end();
});

test('an array of bytes', function (t) {
	gives(t, [new Uint8Array([0x61, 0x62])], '6162');
	t.end();
});

test('views of different parts of one buffer', function (t) {
	var memory = new Uint8Array([1, 2, 3, 4]).buffer;
	doNotCollide(t, [new DataView(memory, 0, 2)], [new DataView(memory, 2, 2)]);
	doNotCollide(t, [new Uint16Array(memory, 0, 1)], [new Uint16Array(memory, 2, 1)]);
	t.end();
});

test('part of an array of bytes', function (t) {
	gives(t, [new Uint8Array([1, 2, 3, 4]).subarray(1, 3)], '0203');
	t.end();
});

test('objects with the fields of a view or a buffer', function (t) {
	doNotCollide(t, [{ buffer: [0x161, 0x162], byteOffset: 0, byteLength: 2 }], ['ab']);
	doNotCollide(t, [{ buffer: [0x161, 0x162], byteOffset: 0, byteLength: 2, length: 2, 0: 0x161, 1: 0x162 }], ['ab']);
	doNotCollide(t, [{ type: 'Buffer', data: [0x161, 0x162] }], ['ab']);
	t.end();
});

test('part of a buffer', function (t) {
	gives(t, [Buffer.from('xaby').subarray(1, 3)], '6162');
	t.end();
});

test('text in an encoding', function (t) {
	t.equal(new Collector(true).update('6162', 'hex').update('\u00e9').digest('hex'), '6162c3a9');
	t.end();
});
