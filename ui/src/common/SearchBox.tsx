import { TextInput } from "@mantine/core";
import { useDebouncedCallback } from "@mantine/hooks";
import { IconSearch } from "@tabler/icons-react";

export function SearchBox({
  label,
  onSearch,
}: {
  label: string;
  onSearch: (text: string) => void;
}) {
  const search = useDebouncedCallback(onSearch, 200);
  return (
    <TextInput
      data-row
      type="search"
      size="xs"
      m={8}
      mb={4}
      aria-label={label}
      placeholder={label}
      maxLength={500}
      leftSection={<IconSearch size={14} />}
      onChange={(event) => search(event.target.value.trim())}
    />
  );
}
