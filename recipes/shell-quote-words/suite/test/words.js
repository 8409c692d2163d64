var test = require('tape');
var spawnSync = require('child_process').spawnSync;
var fs = require('fs');
var os = require('os');
var path = require('path');
var quote = require('../').quote;

// `mark` leaves a file in an empty folder, and `show` prints its arguments.
var PRELUDE = 'mark() { : > marker; }; show() { printf "%s\\0" "$@"; }; show ';

function shell (line) {
    var dir = fs.mkdtempSync(path.join(os.tmpdir(), 'words-'));
    var result = spawnSync('bash', [ '-c', PRELUDE + line ], { cwd: dir, encoding: 'utf8' });
    var files = fs.readdirSync(dir);
    files.forEach(function (file) { fs.unlinkSync(path.join(dir, file)); });
    fs.rmdirSync(dir);
    if (result.error) throw result.error;
    return { words: result.stdout.split('\0').slice(0, -1), files: files };
}

function runsNothing (t, words) {
    var line = '';
    try { line = quote(words); } catch (refusal) { /* refusing is fine */ }
    t.deepEqual(shell(line).files, [], JSON.stringify(words));
}

function arrives (t, words) {
    t.deepEqual(shell(quote(words)).words, words);
}

test('backticks before colons', function (t) {
    runsNothing(t, [ '`:`mark``:#' ]);
    runsNothing(t, [ 'x`:`mark``:;y' ]);
    t.end();
});

test('words with colons', function (t) {
    arrives(t, [ 'host:8080', 'a::b', 'key:[1]' ]);
    t.end();
});

test('backticks in separate words', function (t) {
    runsNothing(t, [ '`:`mark`', 'between', '`:,' ]);
    t.end();
});

test('several words with punctuation', function (t) {
    arrives(t, [ 'a,b', 'between', 'name=value', '`' ]);
    t.end();
});

test('syntax after a drive letter', function (t) {
    runsNothing(t, [ 'C:\\dir`:`mark``:#' ]);
    runsNothing(t, [ 'C:`mark`' ]);
    runsNothing(t, [ 'c:;mark' ]);
    runsNothing(t, [ 'C:\\dir;mark' ]);
    t.end();
});

test('paths with a drive letter', function (t) {
    arrives(t, [ 'C:/tools/app.exe', 'd:\\data\\file.txt' ]);
    t.end();
});

test('syntax in a bare word', function (t) {
    [ 'a;mark', 'a|mark', 'a&&mark', '$(mark)', '`mark`', 'a>marker', 'a\\;mark' ].forEach(function (word) {
        runsNothing(t, [ word ]);
    });
    t.end();
});

test('bare words with punctuation', function (t) {
    arrives(t, [ 'https://example.com/?a=1&b=2', 'file(1).txt', '$5' ]);
    t.end();
});

test('syntax among quotes and spaces', function (t) {
    [ 'a $(mark)', 'it\'s $(mark)', 'it\'s `mark`', 'a\nmark', '\'";mark;"\'', '\'\\";mark;#' ].forEach(function (word) {
        runsNothing(t, [ word ]);
    });
    t.end();
});

test('words with quotes and spaces', function (t) {
    arrives(t, [ 'two words', 'it\'s $5', 'say "hi"', 'a\nb' ]);
    t.end();
});

test('syntax that occurs many times in a word', function (t) {
    [ 1, 2, 3 ].forEach(function (count) {
        runsNothing(t, [ '`:,'.repeat(count) + '`:`mark``:,' ]);
        runsNothing(t, [ 'a;'.repeat(count) + 'b;mark' ]);
        runsNothing(t, [ 'it\'s ' + '$a '.repeat(count) + '$(mark)' ]);
    });
    t.end();
});

test('punctuation that occurs many times in a word', function (t) {
    arrives(t, [ 'a:,b:,c:,d', 'a;b;c', 'it\'s $1 or $2 or $3' ]);
    t.end();
});
