// k-nearest-neighbour joins for SQLite. index.d.ts describes what this exports.
'use strict';

const { existsSync } = require('node:fs');
const { join } = require('node:path');
const { vector } = require('./vector.js');

function path() {
  const platform = `${process.platform}-${process.arch}`;
  const suffix = { darwin: 'dylib', win32: 'dll' }[process.platform] ?? 'so';
  const file = join(__dirname, 'lib', platform, `knnjoin.${suffix}`);
  if (!existsSync(file)) {
    throw new Error(
      `This copy of sqlite-knnjoin has no library for ${platform}. Run \`npm pack\` in a clone ` +
        'on this platform, and install the archive that it makes.',
    );
  }
  return file;
}

function load(database) {
  if (typeof database?.loadExtension !== 'function') {
    throw new TypeError(
      'expected a database of better-sqlite3, or of node:sqlite from Node 22.13 on',
    );
  }
  try {
    database.loadExtension(path());
  } catch (cause) {
    if (!/extension loading is not allowed/.test(cause.message)) throw cause;
    throw new Error('open the database with new DatabaseSync(path, { allowExtension: true })', {
      cause,
    });
  }
}

module.exports = { load, path, vector };
