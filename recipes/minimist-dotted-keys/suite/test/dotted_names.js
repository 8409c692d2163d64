var parse = require('../');
var test = require('tape');

var SHARED = [Object, Function, Array, String, Number, Boolean].reduce(function (all, type) {
    return all.concat([type, type.prototype]);
}, []);

function leavesBuiltinsAlone (t, args, opts) {
    try { parse(args, opts); } catch (refusal) { /* refusing is fine */ }
    var marked = SHARED.filter(function (shared) {
        return Object.getOwnPropertyDescriptor(shared, 'marker') && delete shared.marker;
    });
    t.equal(marked.length, 0, args.join(' '));
}

test('a name through the positional list', function (t) {
    leavesBuiltinsAlone(t, ['--_.constructor.constructor.prototype.marker=1']);
    leavesBuiltinsAlone(t, ['--_.concat.constructor.prototype.marker=1']);
    t.end();
});

test('a deep name beside positionals', function (t) {
    var argv = parse(['file', '--db.pool.size.max=1']);
    t.equal(argv.db.pool.size.max, 1);
    t.deepEqual(argv._, ['file']);
    t.end();
});

test('a name through an inherited member', function (t) {
    leavesBuiltinsAlone(t, ['--a.toString.constructor.prototype.marker', 'x']);
    leavesBuiltinsAlone(t, ['--no-valueOf.constructor.prototype.marker']);
    leavesBuiltinsAlone(t, ['--on', '--on.constructor.prototype.marker=1']);
    t.end();
});

test('deep names with separate and negated values', function (t) {
    var argv = parse(['--a.b.c', 'x', '--no-a.b.d']);
    t.equal(argv.a.b.c, 'x');
    t.equal(argv.a.b.d, false);
    t.end();
});

test('a name that ends on a constructor', function (t) {
    leavesBuiltinsAlone(t, ['--constructor.marker=1']);
    leavesBuiltinsAlone(t, ['--_.constructor.marker=1']);
    t.end();
});

test('names that resemble built-in ones', function (t) {
    var argv = parse(['--constructors.marker=1', '--proto.prototypes=2']);
    t.equal(argv.constructors.marker, 1);
    t.equal(argv.proto.prototypes, 2);
    t.end();
});

test('an alias or default through a constructor', function (t) {
    var name = 'a.constructor.constructor.prototype.marker';
    leavesBuiltinsAlone(t, ['-m', '1'], { alias: { m: name } });
    leavesBuiltinsAlone(t, [], { default: { [name]: 1 } });
    t.end();
});

test('a deep alias and a deep default', function (t) {
    var argv = parse(['-m', '1'], { alias: { m: 'a.b.c' }, default: { 'a.b.d': 2 } });
    t.equal(argv.a.b.c, 1);
    t.equal(argv.a.b.d, 2);
    t.end();
});

test('a name through a prototype link', function (t) {
    leavesBuiltinsAlone(t, ['--a.b=1', '--a.__proto__.marker=1']);
    leavesBuiltinsAlone(t, ['--a.toString.__proto__.marker=1']);
    leavesBuiltinsAlone(t, ['--a.constructor.prototype.marker=1']);
    t.end();
});

test('a repeated deep name', function (t) {
    t.deepEqual(parse(['--a.b=1', '--a.b=2']).a.b, [1, 2]);
    t.end();
});
