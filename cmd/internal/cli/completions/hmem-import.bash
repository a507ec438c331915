# bash completion for hmem-import
_hmem_import() {
  local words=("${COMP_WORDS[@]:1:COMP_CWORD}") # before IFS changes, for the bash 3.2 of macOS
  local IFS=$'\n'
  COMPREPLY=($("${COMP_WORDS[0]}" __complete "${words[@]}" 2>/dev/null))
}
complete -o default -F _hmem_import hmem-import
