// Prints, as JSON, what mdx-m3-viewer makes of an M3 file: its skeleton, mesh and clips, and for each clip the
// local pose of every bone at the times asked for.
//
//   node viewer.js FILE SAMPLES [BASE]
//
// SAMPLES is how many times to spread over each clip. With BASE, the clips of FILE are played on that model.
// A path that starts with "!" is loaded leniently, and has no mesh then.
const fs = require("fs");
const viewer = (name) => require(`mdx-m3-viewer/dist/cjs/${name}`).default;
const [Parser, Sts, Stc, Stg] = ["parsers/m3/model", ...["sts", "stc", "stg"].map((n) => `viewer/handlers/m3/${n}`)].map(viewer);

// The parser throws on sections that many real files have. A lenient load hides all that animation does not need.
const NEEDED = "MD34 MODL SEQS STC_ STG_ STS_ BONE IREF SD3V SD4Q CHAR U32_ I32_ VEC3 QUAT ATT_".split(" ");

function load(path) {
  const [lenient, file] = [path.startsWith("!"), path.replace(/^!/, "")];
  const bytes = fs.readFileSync(file);
  for (let entry = 0; lenient && entry < bytes.readUInt32LE(8); entry++) {
    const at = bytes.readUInt32LE(4) + 16 * entry;
    if (!NEEDED.includes([...bytes.toString("latin1", at, at + 4)].reverse().join(""))) {
      bytes.write("__8U", at, "latin1");
      bytes.writeUInt32LE(0, at + 8);
    }
  }
  const parser = new Parser();
  parser.load(new Uint8Array(bytes));
  return parser.model;
}

const list = (reference) => Array.from(reference.get() ?? []);
const text = (reference) => (reference.get() ?? "").replace(/\0.*/s, "");
const channels = (bone) => [bone.location, bone.rotation, bone.scale];

const [file, samples, baseFile] = process.argv.slice(2);
const model = load(file);
const base = baseFile ? load(baseFile) : model;
const sets = list(model.stc);
const hasIds = (record) => record.animIds.entries > 0;
const idLists = list(model.sts).map((sts) => (hasIds(sts) ? new Sts(sts) : { hasData: () => false }));
const players = sets.map((stc) => (hasIds(stc) ? new Stc(stc) : stc));
const own = new Map(list(model.bones).flatMap(channels).map((channel) => [channel.animId, channel]));

function clip(sequence, index) {
  const group = list(model.stg)[index];
  const player = new Stg(group, idLists, players);
  const length = sequence.interval[1];
  // Below the end, where concurrent sets wrap, and mostly between two milliseconds.
  const times = Array.from({ length: Number(samples) }, (_, i) => (length * (i + 0.37)) / samples);
  const value = (channel, frame) => {
    const { interpolationType } = own.get(channel.animId) ?? channel;
    return Array.from(player.getValueUnsafe({ ...channel, interpolationType }, { frame }));
  };
  return {
    name: text(sequence.name),
    length,
    flags: sequence.flags,
    frequency: sequence.frequency,
    move_speed: sequence.movementSpeed,
    sets: list(group.stcIndices).map((member) => {
      const set = sets[member];
      const ids = list(set.animIds).filter((id) => own.has(id));
      return { name: text(set.name), priority: set.priority, concurrent: set.runsConcurrent, ids: ids.sort() };
    }),
    times,
    poses: list(base.bones).map((bone) => times.map((time) => channels(bone).flatMap((c) => value(c, time)))),
  };
}

function mesh(division) {
  const indices = list(division.triangles);
  const regions = list(division.regions).map((region) => ({
    first: region.firstVertexIndex,
    count: region.verticesCount,
    indices: indices.slice(region.firstTriangleIndex, region.firstTriangleIndex + region.triangleIndicesCount),
    bones: list(base.boneLookup).splice(region.firstBoneLookupIndex, region.boneLookupIndicesCount),
  }));
  return { regions, vertices: Buffer.from(list(base.vertices)).toString("hex") };
}

const material = (standard) => ({
  name: text(standard.name),
  flags: standard.flags,
  blend: standard.blendMode,
  cutout: standard.cutoutThreshold,
  texture: text(standard.diffuseLayer.first().imagePath),
  alpha_texture: text(standard.alphaMaskLayer.first().imagePath),
  color: Array.from(standard.diffuseLayer.first().color.initValue),
});

console.log(JSON.stringify({
  bones: list(base.bones).map((bone, index) => ({
    name: text(bone.name),
    parent: bone.parent,
    ids: channels(bone).map((channel) => channel.animId),
    linear: channels(bone).map((channel) => channel.interpolationType),
    inverse_bind: Array.from(list(base.absoluteInverseBoneRestPositions)[index]),
  })),
  attachments: list(model.attachmentPoints).map((point) => [text(point.name), text(list(model.bones)[point.bone].name)]),
  clips: list(model.sequences).map(clip),
  mesh: list(base.divisions).map(mesh)[0],
  materials: list(base.materials[0]).map(material),
}));
