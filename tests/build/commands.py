"""What the tests of the command-line programs share."""

import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    return result.returncode, result.stdout + result.stderr


class Case(unittest.TestCase):
    def setUp(self):
        self.folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)

    def succeeds(self, *command, **options):
        code, output = run(*command, **options)
        self.assertEqual(code, 0, output)
        return output
