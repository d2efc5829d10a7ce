/** Hands a file to the browser's downloads. A link cannot do it, since it would carry no sign-in. */
export function saveAs(name: string, file: Blob): void {
  const href = URL.createObjectURL(file);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  URL.revokeObjectURL(href);
}
