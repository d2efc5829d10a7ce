/** Labelled form controls. */

import type { ComponentChildren, JSX } from "preact";
import { useId } from "preact/hooks";

interface Labelled<Value> {
  label: string;
  hint?: string;
  value: Value;
  onChange: (value: Value) => void;
}

interface Option<Value> {
  value: Value;
  label: string;
  hint?: string;
}

function Field(props: {
  id: string;
  label: string;
  hint?: string;
  children: ComponentChildren;
}): JSX.Element {
  return (
    <div class="field">
      <label for={props.id}>{props.label}</label>
      {props.children}
      {props.hint && (
        <p class="small quiet" id={`${props.id}-hint`}>
          {props.hint}
        </p>
      )}
    </div>
  );
}

interface TextProps extends Labelled<string> {
  placeholder?: string;
  required?: boolean;
  secret?: boolean;
  time?: boolean;
  /** Makes it a box for prose. */
  rows?: number;
  suggestions?: string[];
}

export function TextField({
  label,
  hint,
  onChange,
  secret,
  time,
  rows,
  suggestions,
  ...rest
}: TextProps): JSX.Element {
  const id = useId();
  const shared = {
    ...rest,
    id,
    class: "input",
    "aria-describedby": hint && `${id}-hint`,
    onInput: (event: { currentTarget: { value: string } }) => onChange(event.currentTarget.value),
  };
  const verbatim = { autocomplete: "off", autocapitalize: "off", spellcheck: false } as const;
  return (
    <Field id={id} label={label} hint={hint}>
      {rows ? (
        <textarea rows={rows} dir="auto" {...shared} />
      ) : secret ? (
        <input type="password" {...verbatim} {...shared} />
      ) : time ? (
        <input type="time" {...shared} />
      ) : (
        <input type="text" list={`${id}-list`} {...verbatim} {...shared} />
      )}
      {suggestions && (
        <datalist id={`${id}-list`}>
          {suggestions.map((suggestion) => (
            <option key={suggestion} value={suggestion} />
          ))}
        </datalist>
      )}
    </Field>
  );
}

export function Select<Value extends string>(
  props: Labelled<Value> & { options: Option<Value>[] },
): JSX.Element {
  const id = useId();
  return (
    <Field id={id} label={props.label} hint={props.hint}>
      <select
        id={id}
        class="input"
        value={props.value}
        aria-describedby={props.hint && `${id}-hint`}
        onChange={(event) => props.onChange(event.currentTarget.value as Value)}
      >
        {props.options.map(({ value, label }) => (
          <option key={value} value={value}>
            {label}
          </option>
        ))}
      </select>
    </Field>
  );
}

/** Radio buttons, each with room to say what it means. */
export function Choices<Value extends string>(
  props: Labelled<Value> & { options: Option<Value>[] },
): JSX.Element {
  const name = useId();
  return (
    <fieldset class="choices">
      <legend class="spoken">{props.label}</legend>
      {props.options.map(({ value, label, hint }) => (
        <label key={value} class="choice">
          <input
            type="radio"
            name={name}
            checked={value === props.value}
            onChange={() => props.onChange(value)}
          />
          <span>
            <b>{label}</b>
            {hint && <span class="small quiet">{hint}</span>}
          </span>
        </label>
      ))}
    </fieldset>
  );
}
