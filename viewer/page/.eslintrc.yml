root: true
extends: eslint:recommended
env: { browser: true, es2020: true }
parserOptions: { ecmaVersion: 2020 }
rules:
  no-undef: off # the scripts share a scope, which the type check knows
  eqeqeq: error
  prefer-const: error
  no-var: error
  no-eval: error
  no-implied-eval: error
  no-new-func: error
  max-len: [error, 100]
  quotes: [error, double]
  semi: error
  no-restricted-properties: # text from a trace must never be parsed as markup
    - error
    - property: innerHTML
    - property: outerHTML
    - property: insertAdjacentHTML
