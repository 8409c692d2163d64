'use strict';

var test = require('tape');
var qs = require('../');

var OPEN = { allowPrototypes: true };
var DOTS = { allowPrototypes: true, allowDots: true };

var inheritsData = function (value) {
    if (value === null || typeof value !== 'object') {
        return false;
    }
    var parent = Object.getPrototypeOf(value);
    var usual = Array.isArray(value) ? Array.prototype : Object.prototype;
    if (parent !== usual && parent !== null && Object.keys(parent).length > 0) {
        return true;
    }
    return Object.keys(value).some(function (key) { return inheritsData(value[key]); });
};

var inheritsNothing = function (t, input, options) {
    var result;
    try {
        result = qs.parse(input, options);
    } catch (refusal) { /* refusing is fine */ }
    var leaked = 'marker' in {};
    delete Object.prototype.marker;
    t.notOk(leaked || inheritsData(result), JSON.stringify(input));
};

test('a repeated prototype link', function (t) {
    inheritsNothing(t, 'a[__proto__]=x&a[__proto__]=y&a[length]=5', OPEN);
    t.end();
});

test('a repeated key beside a length', function (t) {
    t.deepEqual(qs.parse('a[b]=x&a[b]=y&a[length]=5', OPEN), { a: { b: ['x', 'y'], length: '5' } });
    t.end();
});

test('a prototype link at any depth', function (t) {
    inheritsNothing(t, '__proto__[marker]=1', OPEN);
    inheritsNothing(t, 'a[__proto__][marker]=1');
    inheritsNothing(t, 'a[__proto__][marker]=1', OPEN);
    inheritsNothing(t, 'a[0][b][__proto__][marker]=1', OPEN);
    inheritsNothing(t, 'a[][__proto__][marker]=1', OPEN);
    t.end();
});

test('names of built-in methods at any depth', function (t) {
    t.equal(qs.parse('toString[marker]=1', OPEN).toString.marker, '1');
    t.equal(qs.parse('a[0][b][valueOf][marker]=1', OPEN).a[0].b.valueOf.marker, '1');
    t.end();
});

test('an encoded prototype link', function (t) {
    inheritsNothing(t, 'a%5B%5F%5Fproto%5f%5f%5D%5Bmarker%5D=1', OPEN);
    inheritsNothing(t, 'a[__pr%6Fto__][marker]=1', OPEN);
    t.end();
});

test('an encoded key', function (t) {
    t.deepEqual(qs.parse('a%5B%5Fproto%5D%5Bmarker%5D=__proto__', OPEN), { a: { _proto: { marker: '__proto__' } } });
    t.end();
});

test('a prototype link after a dot', function (t) {
    inheritsNothing(t, 'a.__proto__.marker=1', DOTS);
    inheritsNothing(t, 'a[b].__proto__[marker]=1', DOTS);
    t.end();
});

test('keys after dots', function (t) {
    t.deepEqual(qs.parse('a[b].proto[marker]=1', DOTS), { a: { b: { proto: { marker: '1' } } } });
    t.end();
});

test('a prototype link in an object', function (t) {
    inheritsNothing(t, { 'a[__proto__]': { marker: '1' } }, OPEN);
    t.end();
});

test('a nested key in an object', function (t) {
    t.deepEqual(qs.parse({ 'a[b]': { marker: '1' } }, OPEN), { a: { b: { marker: '1' } } });
    t.end();
});
