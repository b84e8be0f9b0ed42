// Compiles the extension into the package. npm runs this for `npm pack` and for a git install.
'use strict';

const { spawnSync } = require('node:child_process');
const { availableParallelism } = require('node:os');
const { join } = require('node:path');

const made = spawnSync('make', ['-s', `-j${availableParallelism()}`, 'bundle'], {
  cwd: join(__dirname, '..', '..'),
  env: { ...process.env, INTO: join(__dirname, 'lib', `${process.platform}-${process.arch}`) },
  stdio: 'inherit',
});
if (made.status !== 0) {
  console.error(
    "knnjoin could not be compiled. It needs make, gcc or clang, and SQLite's headers " +
      '(apt install make gcc libsqlite3-dev, or brew install sqlite).',
  );
  process.exitCode = 1;
}
