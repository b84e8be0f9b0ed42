import assert from 'node:assert/strict';
import { DatabaseSync } from 'node:sqlite';
import { test } from 'node:test';
import manifest from 'sqlite-knnjoin/package.json' with { type: 'json' };
import { type ElementType, load, vector } from 'sqlite-knnjoin';

const db = new DatabaseSync(':memory:', { allowExtension: true });
load(db);

function inSql(values: number[], type: ElementType): Buffer {
  const sql = 'SELECT knn_vector(?, ?) AS v';
  const floats = new Uint8Array(Float32Array.from(values).buffer);
  return Buffer.from(db.prepare(sql).get(floats, type)!.v as Uint8Array);
}

test('the package has the version of the library', () => {
  assert.equal(db.prepare('SELECT knn_version() AS v').get()!.v, manifest.version);
});

test('vector() gives the bytes of knn_vector()', () => {
  const floats = [0, -0, 65504, 65519];
  for (let exponent = -140; exponent < 15; exponent++) {
    // Steps of 2^-12 meet the ties of both short types.
    for (let step = 0; step < 4096; step += step < 64 || step > 4032 ? 1 : 61) {
      floats.push(Math.fround((-1) ** step * (1 + step / 4096) * 2 ** exponent));
    }
  }
  const samples: [ElementType, number[]][] = [
    ['f32', floats],
    ['f64', floats],
    ['f16', floats],
    ['bf16', floats],
    ['i8', [-128, 0, 127]],
    ['u8', [0, 255]],
    ['bit', [1, 0, 0, 1, 1, 1, 0, 0, 0, 1]],
  ];
  for (const [type, values] of samples) assert.ok(inSql(values, type).equals(vector(values, type)), type);
});

test('vector() copies only the viewed part of an array', () => {
  assert.deepEqual(vector(Float32Array.of(1, 2, 3).subarray(1)), vector([2, 3]));
});

test('vector() refuses what its type cannot hold', () => {
  const refused: [ElementType, number][] = [
    ['f32', 1e39],
    ['f64', NaN],
    ['f16', 65520],
    ['bf16', 3.4e38],
    ['i8', 0.5],
    ['u8', -1],
    ['bit', 2],
  ];
  for (const [type, value] of refused) {
    assert.throws(() => vector([0, value], type), /element 1 is .* cannot hold/);
  }
  // @ts-expect-error: not a type
  assert.throws(() => vector([1], 'f8'), /type must be one of/);
  // @ts-expect-error: not an array
  assert.throws(() => vector('[1]'), TypeError);
});

test('load() says what to do when it cannot load', () => {
  assert.throws(() => load(new DatabaseSync(':memory:')), /allowExtension: true/);
  // @ts-expect-error: not a database
  assert.throws(() => load('file.db'), /expected a database/);
});
