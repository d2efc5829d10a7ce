// Numbers for this document's elements. The host turns them into references that are unique in a task.

/** Stands where the host writes a reference. Quoted text cannot hold it. */
export const REF = "\u0001";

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

export function findElement(number: number): Element | undefined {
  const element = elements[number]?.deref();
  return element?.isConnected && element.ownerDocument === document ? element : undefined;
}

export function elementOf(number: number): Element {
  const element = findElement(number);
  if (!element) throw new Refusal("stale");
  return element;
}
