// Arrays of numbers as BLOBs of each element type.
'use strict';

// The 16-bit float nearest to `value`, ties going to the even one; undefined if it is too large.
function shortFloat(value, fractionBits) {
  const bias = 2 ** (14 - fractionBits) - 1;
  const size = Math.abs(value);
  const exponent = Math.max(Math.floor(Math.log2(size)), 1 - bias);
  const steps = size / 2 ** (exponent - fractionBits);
  const rounded = steps % 1 === 0.5 ? 2 * Math.round(steps / 2) : Math.round(steps);
  const bits = (exponent + bias - 1) * 2 ** fractionBits + rounded;
  const sign = value < 0 || Object.is(value, -0) ? 0x8000 : 0;
  return bits < (2 * bias + 1) * 2 ** fractionBits ? sign | bits : undefined;
}

const whole = (low, high) => (value) =>
  Number.isInteger(value) && value >= low && value <= high ? value : undefined;

// For each type: its array, and what stands for a finite value there, if anything can.
const TYPES = {
  f32: [Float32Array, (value) => (Number.isFinite(Math.fround(value)) ? value : undefined)],
  f64: [Float64Array, (value) => value],
  f16: [Uint16Array, (value) => shortFloat(value, 10)],
  bf16: [Uint16Array, (value) => shortFloat(value, 7)],
  i8: [Int8Array, whole(-128, 127)],
  u8: [Uint8Array, whole(0, 255)],
  bit: [Uint8Array, whole(0, 1)],
};

function packBits(bits) {
  const bytes = new Uint8Array(Math.ceil(bits.length / 8));
  bits.forEach((bit, i) => (bytes[i >> 3] |= bit << (i & 7)));
  return bytes;
}

function vector(values, type = 'f32') {
  if (!Object.hasOwn(TYPES, type)) {
    throw new RangeError(`type must be one of ${Object.keys(TYPES).join(', ')}, not ${type}`);
  }
  if (typeof values !== 'object' || typeof values?.length !== 'number') {
    throw new TypeError('expected an array or a typed array of numbers');
  }
  const [Elements, convert] = TYPES[type];
  const elements = new Elements(values.length);
  for (let i = 0; i < values.length; i++) {
    const element = Number.isFinite(values[i]) ? convert(values[i]) : undefined;
    if (element === undefined) {
      throw new RangeError(`element ${i} is ${values[i]}, which type ${type} cannot hold`);
    }
    elements[i] = element;
  }
  return Buffer.from((type === 'bit' ? packBits(elements) : elements).buffer);
}

module.exports = { vector };
