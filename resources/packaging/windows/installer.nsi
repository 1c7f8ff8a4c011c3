; Installs Partwise for one user, so that it needs no administrator.
; downloads.py defines VERSION, BUNDLE, ICON and OUTPUT.

Unicode true
ManifestDPIAware true
RequestExecutionLevel user
SetCompressor /SOLID lzma
Name Partwise
OutFile "${OUTPUT}"
InstallDir "$LOCALAPPDATA\Programs\Partwise"
BrandingText "Partwise ${VERSION}"

!define PROGRAM "$INSTDIR\Partwise.exe"
!define CLASSES "Software\Classes"
!define UNINSTALL "Software\Microsoft\Windows\CurrentVersion\Uninstall\Partwise"

!include FileFunc.nsh
!include LogicLib.nsh
!include MUI2.nsh
!define MUI_ICON "${ICON}"
!define MUI_UNICON "${ICON}"
!define MUI_FINISHPAGE_RUN "${PROGRAM}"
!insertmacro MUI_PAGE_WELCOME
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English
!insertmacro MUI_LANGUAGE Japanese

LangString Analysis ${LANG_ENGLISH} "Partwise analysis"
LangString Analysis ${LANG_JAPANESE} "Partwise の分析"
LangString StillOpen ${LANG_ENGLISH} "Partwise is open. Close it, then choose Retry."
LangString StillOpen ${LANG_JAPANESE} "Partwise が起動しています。終了してから「再試行」を選んでください。"

; Windows locks a running executable against writing.
!macro WaitUntilClosed FILE
    ${DoWhile} ${FileExists} "${FILE}"
        ClearErrors
        FileOpen $0 "${FILE}" a
        ${IfNot} ${Errors}
            FileClose $0
            ${Break}
        ${EndIf}
        ${If} ${Cmd} `MessageBox MB_RETRYCANCEL|MB_ICONEXCLAMATION "$(StillOpen)" /SD IDCANCEL IDCANCEL`
            Abort
        ${EndIf}
    ${Loop}
!macroend

; Delete only the installed files: the user may have saved others in $INSTDIR.
!macro RemoveProgram
    !insertmacro WaitUntilClosed "${PROGRAM}"
    !insertmacro WaitUntilClosed "$INSTDIR\partwise-cli.exe"
    ${If} ${FileExists} "${PROGRAM}"
        RMDir /r "$INSTDIR\_internal"
    ${EndIf}
    Delete "${PROGRAM}"
    Delete "$INSTDIR\partwise-cli.exe"
!macroend

!macro ForEachTableExtension ACTION
    !insertmacro ${ACTION} .csv
    !insertmacro ${ACTION} .tsv
    !insertmacro ${ACTION} .xlsx
    !insertmacro ${ACTION} .xls
    !insertmacro ${ACTION} .ods
!macroend

; Under "Open with" only: a double click still opens the spreadsheet program.
!macro RegisterExtension EXTENSION
    WriteRegStr HKCU "${CLASSES}\${EXTENSION}\OpenWithProgids" Partwise.Table ""
!macroend

!macro UnregisterExtension EXTENSION
    DeleteRegValue HKCU "${CLASSES}\${EXTENSION}\OpenWithProgids" Partwise.Table
!macroend

!macro RegisterOpenCommand PROG_ID
    WriteRegStr HKCU "${CLASSES}\${PROG_ID}\DefaultIcon" "" "${PROGRAM},0"
    WriteRegStr HKCU "${CLASSES}\${PROG_ID}\shell\open\command" "" '"${PROGRAM}" "%1"'
!macroend

Section
    !insertmacro RemoveProgram ; an older version's libraries must not mix with these
    SetOutPath "$INSTDIR"
    File /r "${BUNDLE}\*"
    WriteUninstaller "$INSTDIR\Uninstall.exe"
    CreateShortcut "$SMPROGRAMS\Partwise.lnk" "${PROGRAM}"

    WriteRegStr HKCU "${CLASSES}\.partwise" "" Partwise.Analysis
    WriteRegStr HKCU "${CLASSES}\Partwise.Analysis" "" "$(Analysis)"
    !insertmacro RegisterOpenCommand Partwise.Analysis
    !insertmacro RegisterOpenCommand Partwise.Table
    !insertmacro ForEachTableExtension RegisterExtension
    ${RefreshShellIcons}

    WriteRegStr HKCU "${UNINSTALL}" DisplayName Partwise
    WriteRegStr HKCU "${UNINSTALL}" DisplayVersion "${VERSION}"
    WriteRegStr HKCU "${UNINSTALL}" DisplayIcon "${PROGRAM}"
    WriteRegStr HKCU "${UNINSTALL}" InstallLocation "$INSTDIR"
    WriteRegStr HKCU "${UNINSTALL}" UninstallString '"$INSTDIR\Uninstall.exe"'
    WriteRegStr HKCU "${UNINSTALL}" QuietUninstallString '"$INSTDIR\Uninstall.exe" /S'
    WriteRegDWORD HKCU "${UNINSTALL}" NoModify 1
    WriteRegDWORD HKCU "${UNINSTALL}" NoRepair 1
    ${GetSize} "$INSTDIR" /S=0K $0 $1 $2
    WriteRegDWORD HKCU "${UNINSTALL}" EstimatedSize $0
SectionEnd

Section Uninstall
    !insertmacro RemoveProgram
    Delete "$INSTDIR\Uninstall.exe"
    RMDir "$INSTDIR"
    Delete "$SMPROGRAMS\Partwise.lnk"

    DeleteRegKey HKCU "${CLASSES}\.partwise"
    DeleteRegKey HKCU "${CLASSES}\Partwise.Analysis"
    DeleteRegKey HKCU "${CLASSES}\Partwise.Table"
    !insertmacro ForEachTableExtension UnregisterExtension
    DeleteRegKey HKCU "${UNINSTALL}"
    ${RefreshShellIcons}
SectionEnd
