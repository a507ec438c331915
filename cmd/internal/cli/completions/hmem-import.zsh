#compdef hmem-import
_hmem-import() {
  local -a found
  found=(${(f)"$(${words[1]} __complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if (( ${#found} )); then compadd -a found; else compset -P '--[^=]#='; _files; fi
}
if [[ ${funcstack[1]} == _hmem-import ]]; then _hmem-import "$@"; else compdef _hmem-import hmem-import; fi
