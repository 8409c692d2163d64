import signal
import unittest
from contextlib import suppress

import idna
import idna.codec

ZWNJ = "\u200c"
BEH = "\u0628"  # joins on both sides
ALEF = "\u0627"  # joins only to what precedes it
RA = "\ua872"  # joins only to what follows it
WORD = "\u0645\u06cc" + ZWNJ + "\u0631\u0648\u062f"
COUNT = 12000
CPU_SECONDS = 3


class Stalled(BaseException):
    pass


def ace(label):
    return b"xn--" + label.encode("punycode")


class JoinerTests(unittest.TestCase):
    def assert_prompt(self, function, *args, **options):
        def stop(*_):
            raise Stalled

        stalled = False
        previous = signal.signal(signal.SIGPROF, stop)
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
        try:
            with suppress(Exception):
                function(*args, **options)
        except Stalled:
            stalled = True
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
            signal.signal(signal.SIGPROF, previous)
        self.assertFalse(stalled)

    def test_encode_long_run(self):
        self.assert_prompt(idna.encode, BEH + ZWNJ * 2 * COUNT + BEH + ".example")

    def test_encode(self):
        self.assertEqual(idna.encode(WORD + ".example"), ace(WORD) + b".example")

    def test_decode_long_label(self):
        self.assert_prompt(idna.decode, BEH + (ZWNJ + ALEF) * COUNT + ".example")

    def test_decode(self):
        name = BEH + ZWNJ + ALEF + ".example"
        self.assertEqual(idna.decode(name), name)

    def test_check_long_label(self):
        self.assert_prompt(idna.check_label, (RA + ZWNJ) * COUNT + "\ua840")

    def test_check_label(self):
        idna.check_label(RA + ZWNJ + "\ua840")
        idna.check_label((BEH + ZWNJ) * 10 + BEH)
        with self.assertRaises(idna.IDNAError):
            idna.check_label("a" + ZWNJ + "b")

    def test_decode_long_a_label(self):
        self.assert_prompt(idna.decode, ace(BEH + ZWNJ * COUNT + BEH))

    def test_decode_a_label(self):
        self.assertEqual(idna.decode(ace(WORD)), WORD)

    def test_codec_and_mapping_with_long_label(self):
        label = BEH + ("a" + ZWNJ) * COUNT + BEH
        self.assert_prompt(idna.codec.Codec().encode, label)
        self.assert_prompt(idna.encode, label, uts46=True)

    def test_codec_and_mapping(self):
        label = BEH + ZWNJ + BEH
        self.assertEqual(idna.codec.Codec().encode(label)[0], ace(label))
        self.assertEqual(idna.encode(label + ".Example", uts46=True), ace(label) + b".example")
