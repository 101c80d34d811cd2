// A folder of label files is one import, so it is sent as a zip, uncompressed.

const TABLE = /\.(txt|csv|tsv|tab|lab|xlsx|parquet|jsonl?)$/i;
const MOST_FILES = 0xffff;
const UTF_8 = 0x800;
const CRC = Uint32Array.from({ length: 256 }, (_, value) => {
  for (let bit = 0; bit < 8; bit++) value = value & 1 ? 0xedb88320 ^ (value >>> 1) : value >>> 1;
  return value;
});

const checksum = (bytes) => ~bytes.reduce((crc, byte) => CRC[(crc ^ byte) & 255] ^ (crc >>> 8), -1);
const short = (value) => [value & 255, (value >>> 8) & 255];
const long = (value) => [...short(value), ...short(value >>> 16)];
const bytesOf = (...fields) => Uint8Array.from(fields.flat());

/** Folders that are dropped together, as one for each annotator, become one file. */
export async function withFoldersZipped(files) {
  const inFolders = files.filter(([path]) => path.includes("/"));
  if (!inFolders.length) return files;
  const name = [...new Set(inFolders.map(([path]) => path.split("/")[0]))].slice(0, 3).join(", ");
  return [[name, new File(await zip(inFolders), "folder.zip")], ...files.filter(([path]) => !path.includes("/"))];
}

/** Files that are no tables, such as the audio, go as their names only. */
async function zip(files) {
  if (files.length > MOST_FILES) throw new Error("The folder has over 65,535 files. Zip it, and drop the zip.");
  const [parts, directory] = [[], []];
  let [offset, size] = [0, 0];
  for (const [path, file] of files) {
    const name = new TextEncoder().encode(path);
    const content = new Uint8Array(TABLE.test(path) ? await file.arrayBuffer() : 0);
    const lengths = [long(content.length), long(content.length), short(name.length), short(0)].flat();
    const entry = [short(20), short(UTF_8), short(0), long(0x210000), long(checksum(content)), lengths].flat();
    parts.push(bytesOf(long(0x04034b50), entry), name, content);
    directory.push(bytesOf(long(0x02014b50), short(20), entry, Array(10).fill(0), long(offset)), name);
    offset += 30 + name.length + content.length;
    size += 46 + name.length;
  }
  const count = short(files.length);
  return [...parts, ...directory, bytesOf(long(0x06054b50), long(0), count, count, long(size), long(offset), short(0))];
}
