// Ways to stand between scripts and the browser's own functions.

/**
 * @param {any} owner
 * @param {string} name
 * @param {(native: Function, self: any, args: any[]) => any} replacement
 */
export function patchMethod(owner, name, replacement) {
  if (owner?.[name]) owner[name] = new Proxy(owner[name], { apply: replacement });
}

/**
 * @param {string} name
 * @param {(native: any, args: any[], subclass: Function) => object} replacement
 */
export function patchConstructor(name, replacement) {
  const scope = /** @type {any} */ (globalThis);
  if (scope[name]) scope[name] = new Proxy(scope[name], { construct: replacement });
}

/**
 * @param {object} owner
 * @param {string} name
 * @param {{get?: (self: any, native: () => any) => any,
 *          set?: (self: any, value: any, native: (value: any) => void) => void}} replacement
 */
export function patchProperty(owner, name, { get, set }) {
  const native = Object.getOwnPropertyDescriptor(owner, name);
  if (!native?.configurable) return;
  Object.defineProperty(owner, name, {
    ...native,
    ...(get && {
      get() {
        return get(this, () => native.get?.call(this));
      },
    }),
    ...(set && {
      set(value) {
        set(this, value, (final) => native.set?.call(this, final));
      },
    }),
  });
}
