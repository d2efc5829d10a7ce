// Numbers for this document's elements. The host turns them into references that are unique in a task.

/** Why a call could not be carried out, as the host reads it. */
export class Refusal {
  constructor(readonly reason: "stale" | { covered: string } | { unfit: string }) {}
}

export function unfit(why: string): Refusal {
  return new Refusal({ unfit: why });
}

const numbers = new WeakMap<Element, number>();
const elements: WeakRef<Element>[] = [];

export function numberOf(element: Element): number {
  let number = numbers.get(element);
  if (number === undefined) {
    number = elements.push(new WeakRef(element)) - 1;
    numbers.set(element, number);
  }
  return number;
}

export function elementOf(number: number): Element {
  const element = elements[number]?.deref();
  if (!element?.isConnected || element.ownerDocument !== document) throw new Refusal("stale");
  return element;
}
