// Loads the compressed JSON that packing.py writes. It comes as a script, since fetch() cannot read from disk.
window.graphbench ??= {};

graphbench.unpack = async (url) => {
  const script = Object.assign(document.createElement("script"), { src: url });
  await new Promise((onload, reject) => {
    Object.assign(script, { onload, onerror: () => reject(new Error(`${url} could not be loaded`)) });
    document.head.append(script);
  }).finally(() => script.remove());
  const text = atob(script.packed);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
};
