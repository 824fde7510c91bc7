// The wheel of DSH 0.2.1rc2 lacks a package, so its workspaces do not load, and with them no
// conversation. They import one class from it, which only choosing a folder would use.
const url = 'data:text/javascript,export class DirectoryPickerError extends Error {}'
require('node:module').registerHooks({
  resolve: (name, context, next) =>
    name === '@deepseek-ai/dsh-host-directory-picker' ? { url, shortCircuit: true } : next(name, context),
})
