/* Stands in for the other programs on a Windows machine. It talks through files in the working directory.
 *
 *   semaphore NAME   takes DSH's lock as DSH does
 *   lock FILE        locks FILE as Rust's File::lock does, which Codex uses
 *   open FILE        opens FILE as Node does; before it closes it, it appends the file `appended` if there is one
 *   copy FROM TO     is an editor that saves FROM as TO
 *   sleep SECONDS    then makes the file `slept`
 *
 * The first three make the file `held`, and wait for the file `release`.
 */
#include <stdlib.h>
#include <wchar.h>
#include <windows.h>

static HANDLE open_file(const wchar_t *path, DWORD access, DWORD creation) {
    DWORD sharing = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
    return CreateFileW(path, access, sharing, NULL, creation, 0, NULL);
}

static void touch(const wchar_t *path) { CloseHandle(open_file(path, GENERIC_WRITE, OPEN_ALWAYS)); }

static void hold(void) {
    touch(L"held");
    while (GetFileAttributesW(L"release") == INVALID_FILE_ATTRIBUTES) Sleep(10);
}

int wmain(int count, wchar_t **words) {
    if (count == 3 && !wcscmp(words[1], L"semaphore")) {
        HANDLE semaphore = CreateSemaphoreW(NULL, 1, 1, words[2]);
        if (WaitForSingleObject(semaphore, 0) != WAIT_OBJECT_0) return 1;
        hold();
        return !ReleaseSemaphore(semaphore, 1, NULL);
    }
    if (count == 3 && !wcscmp(words[1], L"lock")) {
        OVERLAPPED start = {0};
        HANDLE file = open_file(words[2], GENERIC_WRITE, OPEN_ALWAYS);
        if (!LockFileEx(file, LOCKFILE_EXCLUSIVE_LOCK, 0, MAXDWORD, MAXDWORD, &start)) return 1;
        hold();
        return 0;
    }
    if (count == 3 && !wcscmp(words[1], L"open")) {
        static char bytes[1 << 16];
        DWORD size = 0;
        HANDLE file = open_file(words[2], FILE_APPEND_DATA, OPEN_EXISTING);
        if (file == INVALID_HANDLE_VALUE) return 1;
        hold();
        ReadFile(open_file(L"appended", GENERIC_READ, OPEN_EXISTING), bytes, sizeof bytes, &size, NULL);
        return size && !WriteFile(file, bytes, size, &size, NULL);
    }
    if (count == 4 && !wcscmp(words[1], L"copy")) return !CopyFileW(words[2], words[3], FALSE);
    if (count == 3 && !wcscmp(words[1], L"sleep")) {
        Sleep(1000 * _wtoi(words[2]));
        touch(L"slept");
        return 0;
    }
    return 2;
}
