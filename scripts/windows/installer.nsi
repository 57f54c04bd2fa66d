; Muster's setup program. installer.sh gives STAGE, VERSION and OUT.
Unicode true
Target amd64-unicode
Name "Muster ${VERSION}"
OutFile "${OUT}"
RequestExecutionLevel user
ManifestDPIAware true

!define KEY "Software\Microsoft\Windows\CurrentVersion\Uninstall\Muster"
!define MUI_ICON "${STAGE}/python/muster.ico"
!define MUI_UNICON "${MUI_ICON}"
!define MUI_WELCOMEPAGE_TEXT "This installs Muster for your account, with its own Python. It needs no network.$\r$\n$\r$\nAn earlier version is replaced. Studies, settings and vendors' packages are left as they are."
!include MUI2.nsh
InstallDir "$LOCALAPPDATA\Programs\Muster"
InstallDirRegKey HKCU "${KEY}" InstallLocation

!insertmacro MUI_PAGE_WELCOME
!insertmacro MUI_PAGE_DIRECTORY
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

!macro Refuse MESSAGE
    MessageBox MB_ICONSTOP "${MESSAGE}" /SD IDOK
    SetErrorLevel 2
    Abort "${MESSAGE}"
!macroend

; Only Muster's three folders go, since a study may have been put beside them.
!macro RemoveProgram
    ; A library that is in use cannot be opened for writing.
    ${If} ${FileExists} "$INSTDIR\python\python311.dll"
        ClearErrors
        FileOpen $0 "$INSTDIR\python\python311.dll" a
        ${If} ${Errors}
            !insertmacro Refuse "Muster is running. Close it, then try again."
        ${EndIf}
        FileClose $0
    ${EndIf}
    RMDir /r "$INSTDIR\python"
    RMDir /r "$INSTDIR\bin"
    RMDir /r "$INSTDIR\licences"
!macroend

Section
    ${IfNot} ${FileExists} "$INSTDIR\muster-installed.txt"
        ${If} ${FileExists} "$INSTDIR\python\*.*"
        ${OrIf} ${FileExists} "$INSTDIR\bin\*.*"
        ${OrIf} ${FileExists} "$INSTDIR\licences\*.*"
        ${OrIf} ${FileExists} "$INSTDIR\vendor\*.*"
            !insertmacro Refuse "$INSTDIR holds other programs' files. Choose a new folder."
        ${EndIf}
    ${EndIf}
    !insertmacro RemoveProgram
    SetOutPath "$INSTDIR"
    FileOpen $0 "$INSTDIR\muster-installed.txt" w
    FileWrite $0 "${VERSION}"
    FileClose $0
    WriteUninstaller "$INSTDIR\uninstall.exe"
    SetDetailsPrint textonly
    SetOutPath "$INSTDIR\python"
    File /r "${STAGE}/python/*"
    SetOutPath "$INSTDIR\bin"
    File /r "${STAGE}/bin/*"
    SetOutPath "$INSTDIR\licences"
    File /r "${STAGE}/licences/*"

    ; A shortcut starts in the folder that was last set.
    SetOutPath "$PROFILE"
    CreateShortcut "$SMPROGRAMS\Muster.lnk" "$INSTDIR\python\pythonw.exe" "-P -m muster_app" "$INSTDIR\python\muster.ico"
    CreateShortcut "$SMPROGRAMS\Muster command prompt.lnk" "$SYSDIR\cmd.exe" '/k ""$INSTDIR\bin\muster-prompt.cmd""'
    WriteRegStr HKCU "${KEY}" DisplayName Muster
    WriteRegStr HKCU "${KEY}" DisplayVersion "${VERSION}"
    WriteRegStr HKCU "${KEY}" DisplayIcon "$INSTDIR\python\muster.ico"
    WriteRegStr HKCU "${KEY}" InstallLocation "$INSTDIR"
    WriteRegStr HKCU "${KEY}" UninstallString '"$INSTDIR\uninstall.exe"'
SectionEnd

Section Uninstall
    !insertmacro RemoveProgram
    RMDir /r "$INSTDIR\vendor"
    Delete "$INSTDIR\muster-installed.txt"
    Delete "$INSTDIR\uninstall.exe"
    RMDir "$INSTDIR"
    Delete "$SMPROGRAMS\Muster.lnk"
    Delete "$SMPROGRAMS\Muster command prompt.lnk"
    DeleteRegKey HKCU "${KEY}"
SectionEnd
