// Decodes the meshopt views of GLB files with the reference decoder, and changes nothing else.
// The arguments are pairs of an input and an output.
const fs = require("fs");

const NAMES = ["EXT_meshopt_compression", "KHR_meshopt_compression"];
const padded = (bytes, fill) => Buffer.concat([bytes, Buffer.alloc(-bytes.length & 3, fill)]);

function chunk(kind, bytes) {
  const head = Buffer.alloc(8);
  head.writeUInt32LE(bytes.length);
  head.write(kind, 4);
  return bytes.length ? Buffer.concat([head, bytes]) : bytes;
}

function unpack(file, decoder) {
  const end = 20 + file.readUInt32LE(12);
  const json = JSON.parse(file.subarray(20, end));
  const stored = ({ byteOffset = 0, byteLength }) => file.subarray(end + 8 + byteOffset).subarray(0, byteLength);
  const pieces = [];
  let length = 0;
  for (const view of json.bufferViews ?? []) {
    const name = NAMES.find((name) => view.extensions?.[name]);
    let bytes = stored(view);
    if (name) {
      const { count, byteStride, mode, filter } = view.extensions[name];
      bytes = Buffer.alloc(count * byteStride);
      if (bytes.length !== view.byteLength) throw new Error("a view is not as long as its data");
      decoder.decodeGltfBuffer(bytes, count, byteStride, stored(view.extensions[name]), mode, filter);
      delete view.extensions[name];
    }
    Object.assign(view, { buffer: 0, byteOffset: length });
    pieces.push(padded(bytes, 0));
    length += pieces.at(-1).length;
  }
  if (length) json.buffers = [{ ...json.buffers[0], byteLength: length }];
  for (const list of ["extensionsUsed", "extensionsRequired"]) {
    json[list] = json[list]?.filter((name) => !NAMES.includes(name));
    if (!json[list]?.length) delete json[list];
  }
  const text = padded(Buffer.from(JSON.stringify(json)), " ");
  const whole = Buffer.concat([file.subarray(0, 12), chunk("JSON", text), chunk("BIN\0", Buffer.concat(pieces))]);
  whole.writeUInt32LE(whole.length, 8);
  return whole;
}

async function main(paths) {
  const { MeshoptDecoder } = await import(require.resolve("meshoptimizer/decoder"));
  await MeshoptDecoder.ready;
  for (let index = 0; index < paths.length; index += 2) {
    fs.writeFileSync(paths[index + 1], unpack(fs.readFileSync(paths[index]), MeshoptDecoder));
  }
  console.log("null");
}

main(process.argv.slice(2));
